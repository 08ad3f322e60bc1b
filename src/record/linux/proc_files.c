#include "record/linux/proc_files.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool proc_is_usable(void) {
    char name[32] = "";
    return readlink("/proc/self", name, sizeof name - 1) > 0 && strtol(name, NULL, 10) == getpid();
}

int proc_open(pid_t pid, const char *name) {
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/%d/%s", (int)pid, name);
    return proc_is_usable() ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

pid_t proc_parent(pid_t pid) {
    static const char FIELD[] = "\nPPid:";
    char status[1024] = "";
    CLEANUP(fd_cleanup) int fd = proc_open(pid, "status");
    const char *field = read(fd, status, sizeof status - 1) > 0 ? strstr(status, FIELD) : NULL;
    return field ? (pid_t)strtol(field + strlen(FIELD), NULL, 10) : 0;
}

char *proc_executable(pid_t pid) {
    CLEANUP(memory_cleanup) char *link = memory_format("/proc/%d/exe", (int)pid);
    char path[PATH_MAX] = "";
    bool is_read = proc_is_usable() && readlink(link, path, sizeof path - 1) > 0;
    return memory_copy_text(is_read ? path : "");
}

char *proc_name(pid_t pid) {
    char line[NAME_MAX + 1] = "";
    CLEANUP(fd_cleanup) int fd = proc_open(pid, "comm");
    bool is_read = read(fd, line, sizeof line - 1) > 0;
    return memory_format("%.*s", is_read ? (int)strcspn(line, "\n") : 0, line);
}
