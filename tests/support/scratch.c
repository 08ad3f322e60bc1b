#include "support/scratch.h"

#include "base/containers/string_table.h"
#include "base/os/file.h"
#include "support/testing.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *directory;
static struct strings paths;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_directory(void) {
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(directory);
    strings_free(&paths);
}

const char *scratch_path(const char *name) {
    if (!directory) {
        const char *parent = getenv("TMPDIR");
        directory = memory_format("%s/memtrace-test-XXXXXX", parent && *parent ? parent : "/tmp");
        EXPECT(mkdtemp(directory));
        atexit(remove_directory);
    }
    CLEANUP(memory_cleanup) char *path = memory_format("%s/%s", directory, name);
    return strings_get(&paths, strings_add(&paths, path));
}

byte_array scratch_read(const char *path) {
    CLEANUP(fd_cleanup) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    EXPECT(fd >= 0 && fstat(fd, &status) == 0);
    byte_array bytes = {0};
    array_extend(&bytes, (size_t)status.st_size);
    EXPECT(file_read_at(fd, bytes.items, bytes.count, 0));
    return bytes;
}

void scratch_write(const char *path, const void *data, size_t size) {
    unlink(path);
    CLEANUP(fd_cleanup) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    EXPECT(fd >= 0 && file_write_all(fd, data, size));
}
