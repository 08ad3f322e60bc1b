#include "export/destination.h"

#include "base/os/file.h"
#include "base/os/file_system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum { BUFFER_BYTES = 256 << 10, GZIP_WINDOW_AND_HEADER = 15 + 16, GZIP_MEMORY_LEVEL = 8 };

bool path_has_ending(const char *path, const char *ending) {
    size_t length = strlen(path);
    return length > strlen(ending) && strcmp(path + length - strlen(ending), ending) == 0;
}

enum compression compression_of_name(const char *path) {
    if (path_has_ending(path, ".gz"))
        return COMPRESSION_GZIP;
    return path_has_ending(path, ".zst") ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

static void put(struct destination *destination, const void *data, size_t size) {
    if (!destination->failure && !file_write_all(destination->fd, data, size))
        destination->failure = errno;
}

static void put_gzip(struct destination *destination, const void *data, size_t size, bool is_last) {
    z_stream *gzip = destination->gzip;
    gzip->next_in = (Bytef *)data;
    gzip->avail_in = (uInt)size;
    do {
        gzip->next_out = destination->packed.items;
        gzip->avail_out = BUFFER_BYTES;
        deflate(gzip, is_last ? Z_FINISH : Z_NO_FLUSH);
        put(destination, destination->packed.items, BUFFER_BYTES - gzip->avail_out);
    } while (gzip->avail_out == 0);
}

static void put_zstd(struct destination *destination, const void *data, size_t size, bool is_last) {
    ZSTD_inBuffer in = {.src = data, .size = size};
    for (size_t left = 1; !destination->failure && (is_last ? left != 0 : in.pos < size);) {
        ZSTD_outBuffer out = {.dst = destination->packed.items, .size = BUFFER_BYTES};
        left = ZSTD_compressStream2(destination->zstd, &out, &in,
                                    is_last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left))
            destination->failure = ENOMEM;
        put(destination, out.dst, out.pos);
    }
}

static void pack(struct destination *destination, const void *data, size_t size, bool is_last) {
    if (destination->gzip)
        put_gzip(destination, data, size, is_last);
    else if (destination->zstd)
        put_zstd(destination, data, size, is_last);
    else
        put(destination, data, size);
}

static ssize_t on_write(void *cookie, const char *data, size_t size) {
    struct destination *destination = cookie;
    for (size_t done = 0; done < size && !destination->failure; done += BUFFER_BYTES)
        pack(destination, data + done, min_u64(size - done, BUFFER_BYTES), false);
    return (ssize_t)size;
}

static char *draft_name(const char *path) {
    const char *base = path_base_name(path);
    return memory_format("%.*s.%.200s.%d.part", (int)(base - path), path, base, (int)getpid());
}

// With no name if the file system can, so that an interrupted export leaves nothing behind.
static int open_draft(struct destination *destination) {
    const char *path = destination->path;
    CLEANUP(memory_cleanup)
    char *directory = memory_format("%.*s.", (int)(path_base_name(path) - path), path);
    int fd = file_create_draft(directory);
    if (fd >= 0)
        return fd;
    destination->draft = draft_name(path);
    unlink(destination->draft);
    return open(destination->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
}

static int open_target(struct destination *destination, const char *path) {
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (exists && access(path, W_OK) != 0)
        return -1;
    char *real_path = realpath(path, NULL);
    destination->path = real_path ? real_path : memory_copy_text(path);
    int fd = open_draft(destination);
    if (fd >= 0 && exists)
        file_copy_permissions(destination->path, fd);
    return fd;
}

static bool cannot_write(const struct destination *destination, struct error *err) {
    error_from_errno(err, "cannot write %s", destination->name);
    return error_add_hint(err, "name a file in a directory that exists, is yours and has room");
}

// At the start, to fail early, and again at the end, since a recording may have begun meanwhile.
static bool check_place(const struct destination *destination, struct error *err) {
    return !destination->path || file_check_not_being_written(destination->path, err);
}

bool destination_open(struct destination *destination, const char *path,
                      enum compression compression, struct error *err) {
    destination->name = memory_copy_text(strcmp(path, "-") == 0 ? "standard output" : path);
    destination->fd = open_target(destination, path);
    if (destination->fd < 0)
        return cannot_write(destination, err);
    if (!check_place(destination, err))
        return false;
    if (compression == COMPRESSION_GZIP) {
        destination->gzip = memory_zeroed(1, sizeof *destination->gzip);
        if (deflateInit2(destination->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_AND_HEADER,
                         GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
            memory_exhausted();
    } else if (compression == COMPRESSION_ZSTD) {
        destination->zstd = memory_checked(ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(destination->zstd, ZSTD_c_compressionLevel, 1);
    }
    array_reserve(&destination->buffer, BUFFER_BYTES);
    array_reserve(&destination->packed, BUFFER_BYTES);
    destination->stream =
        memory_checked(fopencookie(destination, "w", (cookie_io_functions_t){.write = on_write}));
    setvbuf(destination->stream, (char *)destination->buffer.items, _IOFBF, BUFFER_BYTES);
    return true;
}

bool destination_check(const struct destination *destination, struct error *err) {
    errno = destination->failure;
    return !destination->failure || cannot_write(destination, err);
}

static bool put_in_place(struct destination *destination) {
    if (destination->path && !destination->draft) {
        destination->draft = draft_name(destination->path);
        unlink(destination->draft);
        if (!file_name_draft(destination->fd, destination->draft))
            return false;
    }
    int fd = destination->fd;
    destination->fd = -1;
    if (close(fd) != 0 || (destination->path && rename(destination->draft, destination->path) != 0))
        return false;
    free(TAKE(destination->draft));
    return true;
}

bool destination_commit(struct destination *destination, struct error *err) {
    fclose(TAKE(destination->stream));
    pack(destination, "", 0, true);
    return destination_check(destination, err) && check_place(destination, err) &&
           (put_in_place(destination) || cannot_write(destination, err));
}

void destination_free(struct destination *destination) {
    if (!destination->name)
        return;
    destination->failure = ECANCELED; // What is still buffered goes nowhere.
    if (destination->stream)
        fclose(destination->stream);
    fd_cleanup(&destination->fd);
    if (destination->draft)
        unlink(destination->draft);
    if (destination->gzip)
        deflateEnd(destination->gzip);
    free(destination->gzip);
    ZSTD_freeCCtx(destination->zstd);
    free(destination->name);
    free(destination->path);
    free(destination->draft);
    array_free(&destination->buffer);
    array_free(&destination->packed);
}
