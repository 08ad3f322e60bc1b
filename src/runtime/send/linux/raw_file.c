#include "runtime/send/raw_file.h"

#include "wire/linux/call.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t link_count(const struct raw_file *out) {
    struct stat status = {.st_nlink = 1};
    SYSCALL(SYS_fstat, out->file.fd, (long)&status);
    return status.st_nlink;
}

int raw_file_create(struct raw_file *out, const char *path) {
    char directory[WIRE_MAX_PATH] = "";
    if (path[0] != '/' && !getcwd(directory, sizeof directory))
        directory[0] = '\0';
    snprintf(out->path, sizeof out->path, "%s%s%s", directory, *directory ? "/" : "", path);
    if (!own_file_adopt(&out->file,
                        open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666)))
        return errno;
    out->size_bytes = 0;
    out->was_named = link_count(out) > 0;
    // Readers tell a recording from a cut file by the lock. A pipe or a device cannot be emptied.
    int failure = flock(out->file.fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? EBUSY
                  : ftruncate(out->file.fd, 0) != 0 && errno != EINVAL                ? errno
                                                                                      : 0;
    if (failure)
        raw_file_close(out);
    return failure;
}

static int descriptor(struct raw_file *out) {
    struct own_file lost = out->file;
    if (own_file_fd(&out->file) >= 0)
        return out->file.fd;
    int fd = own_file_reopen(&out->file, out->path, O_WRONLY | O_APPEND);
    if (fd >= 0 && (out->file.device != lost.device || out->file.inode != lost.inode)) {
        raw_file_close(out);
        errno = ESTALE;
        return -1;
    }
    if (fd >= 0)
        flock(fd, LOCK_EX | LOCK_NB);
    return fd;
}

static bool copy_all(int to, int from) {
    enum { COPY_BYTES = 1 << 30 };
    for (long copied; (copied = SYSCALL(SYS_sendfile, to, from, 0, COPY_BYTES));)
        if (copied < 0 && copied != -EINTR)
            return false;
    return true;
}

// A file that somebody has deleted is made again, with all that it held, which can still be read
// through /proc. Fails with ESTALE if its name is taken, or its directory is gone.
static int restore_if_deleted(struct raw_file *out) {
    if (!out->was_named || own_file_fd(&out->file) < 0 || link_count(out) > 0)
        return 0;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", out->file.fd);
    struct own_file source, copy = {0};
    // sendfile() refuses O_APPEND, and nobody else writes.
    bool is_restored =
        own_file_adopt(&source, open(link, O_RDONLY | O_CLOEXEC)) &&
        own_file_adopt(&copy, open(out->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) &&
        (flock(copy.fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        copy_all(copy.fd, source.fd);
    own_file_close(&source);
    if (!is_restored) {
        own_file_close(&copy);
        return ESTALE;
    }
    own_file_close(&out->file);
    out->file = copy;
    return 0;
}

int raw_file_write(struct raw_file *out, const void *bytes, size_t size_bytes) {
    for (size_t done = 0; done < size_bytes;) {
        int fd = descriptor(out);
        if (fd < 0)
            return errno;
        ssize_t written = write(fd, (const char *)bytes + done, size_bytes - done);
        // The program may have closed it just now.
        if (written < 0 && errno != EINTR && (errno != EBADF || own_file_fd(&out->file) >= 0))
            return errno;
        done += written < 0 ? 0 : (size_t)written;
    }
    out->size_bytes += size_bytes;
    return restore_if_deleted(out);
}

void raw_file_close(struct raw_file *out) {
    own_file_close(&out->file);
}

int raw_file_open_source(const struct raw_file *out, struct own_file *source) {
    if (own_file_reopen(source, out->path, O_RDONLY | O_NONBLOCK) < 0)
        return errno;
    return source->device == out->file.device && source->inode == out->file.inode ? 0 : ESTALE;
}

void raw_file_remove(struct raw_file *out) {
    unlink(out->path);
    raw_file_close(out);
}
