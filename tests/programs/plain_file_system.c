// Preloaded, it makes a process find what it would on NFS and with no /proc: directories cannot be
// exchanged, and a file cannot be given a name after it is written. It says when it refuses.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
              unsigned flags) {
    (void)from_directory, (void)from, (void)to_directory, (void)to, (void)flags;
    fputs("refused\n", stderr);
    errno = EINVAL;
    return -1;
}

int access(const char *path, int mode) {
    if (strcmp(path, "/proc/self/fd") != 0)
        return faccessat(AT_FDCWD, path, mode, 0);
    fputs("refused\n", stderr);
    errno = ENOENT;
    return -1;
}
