#include "support.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

void fuzz_fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    abort();
}

struct memory_file memory_file_create(void) {
    struct memory_file file = {memfd_create("fuzz", MFD_CLOEXEC)};
    REQUIRE(file.fd >= 0);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

void memory_file_set(const struct memory_file *file, const uint8_t *data, size_t size) {
    REQUIRE(ftruncate(file->fd, (off_t)size) == 0);
    REQUIRE(pwrite(file->fd, data, size, 0) == (ssize_t)size);
}

void fuzz_set_up(void) {
    // Clearing huge pages for each input's few rows would take most of the time.
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    // On one core queries start no threads, so the same input always takes the same path.
    int core = sched_getcpu();
    REQUIRE(core >= 0);
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET((size_t)core, &cores);
    REQUIRE(sched_setaffinity(0, sizeof cores, &cores) == 0);
}
