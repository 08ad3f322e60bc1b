#include "trace/write/output_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_FLAGS = O_WRONLY | O_CLOEXEC | O_NOCTTY, MAX_NAME_ATTEMPTS = 100000 };

static bool cannot_write(const char *path, struct error *err) {
    error_from_errno(err, "cannot write %s", path);
    return error_add_hint(err, "name another file with -o");
}

static bool adopt(struct output_file *file, int fd, const char *path, bool is_new,
                  struct error *err) {
    struct stat status;
    *file = (struct output_file){.fd = fd,
                                 .path = memory_copy_text(path),
                                 .is_new = is_new,
                                 .is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode)};
    // A file system without locks is no reason to refuse.
    if (file->is_regular && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        file->is_new = false;
        error_set(err, "another memtrace is writing %s", path);
        return error_add_hint(err, "wait for it, or name another file with -o");
    }
    return true;
}

bool output_file_check_differs(const char *path, int input_fd, struct error *err) {
    struct stat input, output;
    if (fstat(input_fd, &input) != 0 || stat(path, &output) != 0 || input.st_dev != output.st_dev ||
        input.st_ino != output.st_ino)
        return true;
    error_set(err, "%s is the file that is being read", path);
    return error_add_hint(err, "name another file with -o");
}

bool output_file_open(struct output_file *file, const char *path, struct error *err) {
    int fd = open(path, WRITE_FLAGS | O_CREAT | O_EXCL, 0666);
    bool is_new = fd >= 0;
    if (!is_new && errno == EEXIST)
        fd = open(path, WRITE_FLAGS | O_CREAT, 0666);
    return fd >= 0 ? adopt(file, fd, path, is_new, err) : cannot_write(path, err);
}

bool output_file_create_unique(struct output_file *file, const char *stem, struct error *err) {
    for (int number = 1;; number++) {
        CLEANUP(memory_cleanup)
        char *path = number == 1 ? memory_format("%s.memtrace", stem)
                                 : memory_format("%s.%d.memtrace", stem, number);
        int fd = open(path, WRITE_FLAGS | O_CREAT | O_EXCL, 0666);
        if (fd >= 0)
            return adopt(file, fd, path, true, err);
        if (errno != EEXIST || number == MAX_NAME_ATTEMPTS)
            return cannot_write(path, err);
    }
}

bool output_file_begin(struct output_file *file, struct error *err) {
    file->is_new = false;
    return !file->is_regular || ftruncate(file->fd, 0) == 0 || cannot_write(file->path, err);
}

bool output_file_close(struct output_file *file, struct error *err) {
    int fd = file->fd;
    file->fd = -1;
    return close(fd) == 0 || cannot_write(file->path, err);
}

void output_file_cleanup(struct output_file *file) {
    if (!file->path)
        return;
    if (file->is_new)
        unlink(file->path);
    if (file->fd >= 0)
        close(file->fd);
    free(file->path);
    *file = (struct output_file){0};
}
