#include "record/linux/proc_files.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

bool proc_is_usable(void) {
    char name[32] = "";
    return readlink("/proc/self", name, sizeof name - 1) > 0 && strtol(name, NULL, 10) == getpid();
}

int proc_open(pid_t pid, const char *name) {
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/%d/%s", (int)pid, name);
    return proc_is_usable() ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}
