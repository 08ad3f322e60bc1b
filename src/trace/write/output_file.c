#include "trace/write/output_file.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/os/file_system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LOCK_ATTEMPTS = 1000, LOCK_NAP_MICROSECONDS = 1000, COPY_BYTES = 1 << 20 };
enum { WRITE_FLAGS = O_WRONLY | O_CLOEXEC | O_NOCTTY, MAX_NAME_ATTEMPTS = 100000 };

static bool cannot_write(const char *path, struct error *err) {
    error_from_errno(err, "cannot write %s", path);
    return error_add_hint(err, "name another file with -o");
}

// False if another writer has the file. A file system without locks is no reason to refuse.
static bool lock(int fd) {
    // A reader takes a shared lock for a moment, to see whether there is a writer.
    for (int attempt = 0; attempt < MAX_LOCK_ATTEMPTS; attempt++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return true;
        if (file_is_locked(fd))
            return false;
        usleep(LOCK_NAP_MICROSECONDS);
    }
    return false;
}

// Closes the descriptor, and returns false, if another writer has the file.
static bool adopt(struct output_file *file, int fd, const char *path, bool is_new) {
    struct stat status;
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    // A flight recorder lets go of a file once it has put another in its place.
    if (is_regular && !(lock(fd) && file_is_at(fd, path))) {
        close(fd);
        return false;
    }
    *file = (struct output_file){
        .fd = fd, .path = memory_copy_text(path), .is_new = is_new, .is_regular = is_regular};
    return true;
}

bool output_file_check_differs(const char *path, int input_fd, struct error *err) {
    if (!file_is_at(input_fd, path))
        return true;
    error_set(err, "%s is the file that is being read", path);
    return error_add_hint(err, "name another file with -o");
}

bool output_file_open_if_free(struct output_file *file, const char *path, struct error *err) {
    int fd = open(path, WRITE_FLAGS | O_CREAT | O_EXCL, 0666);
    bool is_new = fd >= 0;
    if (!is_new && errno == EEXIST)
        fd = open(path, WRITE_FLAGS | O_CREAT, 0666);
    if (fd < 0)
        return cannot_write(path, err);
    adopt(file, fd, path, is_new);
    return true;
}

bool output_file_open(struct output_file *file, const char *path, struct error *err) {
    if (!output_file_open_if_free(file, path, err))
        return false;
    if (file->path)
        return true;
    error_set(err, "another memtrace is writing %s", path);
    return error_add_hint(err, "wait for it, or name another file with -o");
}

bool output_file_create_unique(struct output_file *file, const char *stem, struct error *err) {
    for (int number = 1;; number++) {
        CLEANUP(memory_cleanup)
        char *path = number == 1 ? memory_format("%s.memtrace", stem)
                                 : memory_format("%s.%d.memtrace", stem, number);
        int fd = open(path, WRITE_FLAGS | O_CREAT | O_EXCL, 0666);
        if (fd >= 0 && adopt(file, fd, path, true))
            return true;
        if ((fd < 0 && errno != EEXIST) || number == MAX_NAME_ATTEMPTS)
            return cannot_write(path, err);
    }
}

bool output_file_has_directory(const struct output_file *file) {
    static const char *const DESCRIPTORS[] = {"/dev/fd/", "/dev/std", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(DESCRIPTORS); i++)
        if (strncmp(file->path, DESCRIPTORS[i], strlen(DESCRIPTORS[i])) == 0)
            return false;
    return file->is_regular;
}

bool output_file_begin(struct output_file *file, struct error *err) {
    file->is_new = false;
    return !file->is_regular || ftruncate(file->fd, 0) == 0 || cannot_write(file->path, err);
}

// The file goes on in `other`, which is left as zeros. With `takes_name`, under that one's name.
static void go_on_in(struct output_file *file, struct output_file *other, bool takes_name) {
    close(file->fd);
    file->fd = other->fd;
    if (takes_name) {
        if (file->intended_path)
            free(file->path);
        else
            file->intended_path = file->path;
        file->path = other->path;
    } else {
        free(other->path);
    }
    *other = (struct output_file){0};
}

bool output_file_replace(struct output_file *file, struct output_file *next, struct error *err) {
    bool is_taken = !file_is_at(file->fd, file->path) && access(file->path, F_OK) == 0;
    if (!is_taken && rename(next->path, file->path) != 0)
        return error_from_errno(err, "cannot replace %s", file->path);
    go_on_in(file, next, is_taken);
    return true;
}

// At the path if that is free, or beside it. If its directory is gone too, among temporary files.
static bool create_for_copy(struct output_file *copy, const char *path, struct error *err) {
    int fd = open(path, WRITE_FLAGS | O_CREAT | O_EXCL, 0666);
    if (fd >= 0 && adopt(copy, fd, path, true))
        return true;
    CLEANUP(memory_cleanup) char *beside = memory_format("%s.saved", path);
    CLEANUP(memory_cleanup)
    char *elsewhere = memory_format("%s/%s", file_temporary_directory(), path_base_name(beside));
    return output_file_create_unique(copy, beside, err) ||
           output_file_create_unique(copy, elsewhere, err);
}

static bool copy_contents(int source, const struct output_file *copy, struct error *err) {
    struct stat status;
    if (fstat(source, &status) != 0)
        return error_from_errno(err, "cannot read it");
    CLEANUP(memory_cleanup) void *piece = memory_zeroed(COPY_BYTES, 1);
    for (uint64_t offset = 0; offset < (uint64_t)status.st_size; offset += COPY_BYTES) {
        size_t size = (size_t)min_u64(COPY_BYTES, (uint64_t)status.st_size - offset);
        if (!file_read_at(source, piece, size, offset))
            return error_from_errno(err, "cannot read it");
        if (!file_write_all(copy->fd, piece, size))
            return cannot_write(copy->path, err);
    }
    return true;
}

// A deleted file can still be read while it is open. Windows does not open it again, but lets a
// writer read.
static bool save_deleted(struct output_file *file, struct error *err) {
    CLEANUP(fd_cleanup) int reader = file_open_again(file->fd);
    CLEANUP(output_file_cleanup) struct output_file copy = {0};
    if (!create_for_copy(&copy, file->path, err) ||
        !copy_contents(reader >= 0 ? reader : file->fd, &copy, err))
        return false;
    file->was_restored = true;
    go_on_in(file, &copy, !file_is_at(copy.fd, file->path));
    return true;
}

static bool make_sure_of_name(struct output_file *file, struct error *err) {
    if (!output_file_has_directory(file) || file_is_at(file->fd, file->path))
        return true;
    char *moved = file_present_path(file->fd);
    if (moved) {
        free(file->path);
        file->path = moved;
        return true;
    }
    return save_deleted(file, err) ||
           error_add_context(err, "%s was deleted while it was written, and is lost", file->path);
}

bool output_file_close(struct output_file *file, struct error *err) {
    if (!make_sure_of_name(file, err))
        return false;
    int fd = file->fd;
    file->fd = -1;
    if (close(fd) != 0)
        return cannot_write(file->path, err);
    if (!file->intended_path)
        return true;
    error_set(err, "%s was deleted or replaced while it was written, so the trace is in %s",
              file->intended_path, file->path);
    return error_add_hint(err, "the trace is whole; move it to where you want it");
}

void output_file_cleanup(struct output_file *file) {
    if (!file->path)
        return;
    if (file->is_new)
        unlink(file->path);
    if (file->fd >= 0)
        close(file->fd);
    free(file->path);
    free(file->intended_path);
    *file = (struct output_file){0};
}
