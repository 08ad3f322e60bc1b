// Sources and scratch files in a browser, and the part of file.h that a conversion uses.
#include "base/memory.h"
#include "base/os/fd_source.h"
#include "base/os/file.h"
#include "base/os/os.h"
#include "base/os/wasm/host.h"

#include <errno.h>
#include <stdlib.h>

bool file_read_at(int fd, void *data, size_t size, uint64_t offset) {
    errno = EIO;
    return host_read(fd, offset, data, size) == size;
}

bool file_write_all(int fd, const void *data, size_t size) {
    host_append(fd, data, size);
    return true;
}

struct host_source {
    struct source source;
    int fd;
};

static int fd_of(const struct source *source) {
    return ((const struct host_source *)source)->fd;
}

static bool read_file(struct source *source, uint64_t offset, void *data, size_t size,
                      size_t *read_bytes, struct error *err) {
    (void)err;
    *read_bytes = host_read(fd_of(source), offset, data, size);
    return true;
}

static uint64_t file_size_bytes(struct source *source) {
    return host_size(fd_of(source));
}

// A browser gives a file as it was when it was chosen.
static bool is_file_being_written(struct source *source) {
    (void)source;
    return false;
}

static void leave_open(struct source *source) {
    (void)source;
}

static const struct source_methods FILE_METHODS = {
    .read = read_file,
    .size_bytes = file_size_bytes,
    .is_being_written = is_file_being_written,
    .close = leave_open,
};

struct source *source_open_fd(int fd, const char *name, struct error *err) {
    (void)err;
    struct host_source *file = source_create(sizeof *file, &FILE_METHODS, name);
    file->fd = fd;
    return &file->source;
}

struct source *source_open(const char *path, struct error *err) {
    int fd = host_open(path);
    if (fd >= 0)
        return source_open_fd(fd, path, err);
    error_set(err, "there is no trace called \"%s\"", path);
    error_add_hint(err, "drop the file onto this page");
    return NULL;
}

bool source_is_missing(const char *path) {
    return host_open(path) < 0;
}

struct scratch_file {
    int fd;
};

struct scratch_file *scratch_file_create(struct error *err) {
    (void)err;
    struct scratch_file *file = memory_zeroed(1, sizeof *file);
    file->fd = host_create();
    return file;
}

void scratch_file_close(struct scratch_file *file) {
    if (file)
        host_close(file->fd);
    free(file);
}

bool scratch_file_append(struct scratch_file *file, const void *data, size_t size,
                         struct error *err) {
    (void)err;
    return file_write_all(file->fd, data, size);
}

bool scratch_file_read(struct scratch_file *file, uint64_t offset, void *data, size_t size,
                       struct error *err) {
    return file_read_at(file->fd, data, size, offset) || error_set(err, "it is cut short");
}

const char *scratch_file_directory(void) {
    return "the browser's storage";
}
