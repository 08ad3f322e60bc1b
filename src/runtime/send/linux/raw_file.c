#include "runtime/send/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

int outlet_open_file(struct outlet *outlet, const char *path) {
    char directory[WIRE_MAX_PATH] = "";
    if (path[0] != '/' && !getcwd(directory, sizeof directory))
        directory[0] = '\0';
    snprintf(outlet->path, sizeof outlet->path, "%s%s%s", directory, *directory ? "/" : "", path);
    if (!own_file_adopt(&outlet->file,
                        open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666)))
        return errno;
    outlet->size_bytes = 0;
    // Readers tell a recording from a cut file by the lock. A pipe or a device cannot be emptied.
    int failure = flock(outlet->file.fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? EBUSY
                  : ftruncate(outlet->file.fd, 0) != 0 && errno != EINVAL                ? errno
                                                                                         : 0;
    if (failure)
        outlet_close(outlet);
    return failure;
}

static int descriptor(struct outlet *outlet) {
    struct own_file lost = outlet->file;
    if (own_file_fd(&outlet->file) >= 0)
        return outlet->file.fd;
    int fd = own_file_reopen(&outlet->file, outlet->path, O_WRONLY | O_APPEND);
    if (fd >= 0 && (outlet->file.device != lost.device || outlet->file.inode != lost.inode)) {
        outlet_close(outlet);
        errno = ESTALE;
        return -1;
    }
    if (fd >= 0)
        flock(fd, LOCK_EX | LOCK_NB);
    return fd;
}

int outlet_write(struct outlet *outlet, const void *bytes, size_t size_bytes) {
    for (size_t done = 0; done < size_bytes;) {
        int fd = descriptor(outlet);
        if (fd < 0)
            return errno;
        ssize_t written = write(fd, (const char *)bytes + done, size_bytes - done);
        // The program may have closed it just now.
        if (written < 0 && errno != EINTR && (errno != EBADF || own_file_fd(&outlet->file) >= 0))
            return errno;
        done += written < 0 ? 0 : (size_t)written;
    }
    outlet->size_bytes += size_bytes;
    return 0;
}

void outlet_close(struct outlet *outlet) {
    own_file_close(&outlet->file);
}

int outlet_open_source(const struct outlet *outlet, struct own_file *source) {
    if (own_file_reopen(source, outlet->path, O_RDONLY | O_NONBLOCK) < 0)
        return errno;
    return source->device == outlet->file.device && source->inode == outlet->file.inode ? 0
                                                                                        : ESTALE;
}

void outlet_remove(struct outlet *outlet) {
    unlink(outlet->path);
    outlet_close(outlet);
}
