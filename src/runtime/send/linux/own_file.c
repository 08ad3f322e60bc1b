#include "runtime/send/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { USUAL_LIMIT = 1024, ROOM_AT_TOP = 16 };

bool own_file_adopt(struct own_file *file, int fd) {
    struct rlimit limit = {0};
    struct stat status = {0};
    *file = (struct own_file){0};
    if (fd < 0)
        return false;
    getrlimit(RLIMIT_NOFILE, &limit);
    long top = limit.rlim_cur < USUAL_LIMIT ? (long)limit.rlim_cur : USUAL_LIMIT;
    long moved = syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, top - ROOM_AT_TOP);
    if (moved >= 0) {
        close(fd);
        fd = (int)moved;
    }
    syscall(SYS_fstat, fd, (long)&status);
    *file = (struct own_file){
        .is_open = true, .fd = fd, .device = status.st_dev, .inode = status.st_ino};
    return true;
}

int own_file_fd(struct own_file *file) {
    struct stat status = {0};
    file->is_open = file->is_open && syscall(SYS_fstat, file->fd, (long)&status) == 0 &&
                    status.st_dev == file->device && status.st_ino == file->inode;
    return file->is_open ? file->fd : -1;
}

int own_file_reopen(struct own_file *file, const char *path, int flags) {
    if (own_file_fd(file) < 0)
        own_file_adopt(file, open(path, flags | O_CLOEXEC | O_NOCTTY));
    return file->is_open ? file->fd : -1;
}

void own_file_close(struct own_file *file) {
    if (own_file_fd(file) >= 0)
        syscall(SYS_close, file->fd);
    file->is_open = false;
}

ptrdiff_t own_file_read(struct own_file *file, void *bytes, size_t size_bytes, uint64_t offset) {
    ssize_t got = pread(own_file_fd(file), bytes, size_bytes, (off_t)offset);
    return got < 0 ? -errno : got;
}
