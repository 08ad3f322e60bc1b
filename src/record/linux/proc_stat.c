#include "record/linux/proc_stat.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "record/linux/proc_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Numbered from 1, as in proc(5).
enum field {
    FIELD_NAME = 2,
    FIELD_STATE = 3,
    FIELD_CHILD_MINOR_FAULTS = 11,
    FIELD_THREAD_COUNT = 20,
    FIELD_START_TIME = 22,
    FIELD_EXIT_CODE = 52,
};

// NULL if the line has no such field.
static const char *find_field(const char *line, enum field wanted) {
    // The name is in brackets, and may hold anything.
    const char *field = strrchr(line, ')');
    for (unsigned at = FIELD_NAME; field && at < wanted; at++)
        field = strchr(field + 1, ' ');
    return field ? field + 1 : NULL;
}

static uint64_t number_in(const char *line, enum field field) {
    return strtoull(find_field(line, field), NULL, 10);
}

bool proc_stat_read(pid_t pid, struct proc_stat *stat) {
    char line[1024] = "";
    CLEANUP(fd_cleanup) int fd = proc_open(pid, "stat");
    if (read(fd, line, sizeof line - 1) <= 0 || !find_field(line, FIELD_EXIT_CODE))
        return false;
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    *stat = (struct proc_stat){
        // A first thread that ends before the others is a zombie too.
        .is_zombie =
            *find_field(line, FIELD_STATE) == 'Z' && number_in(line, FIELD_THREAD_COUNT) <= 1,
        .exit_status = (int)number_in(line, FIELD_EXIT_CODE),
        .age_ns = clock_ns(CLOCK_BOOTTIME) - number_in(line, FIELD_START_TIME) * tick_ns,
        .child_faults = number_in(line, FIELD_CHILD_MINOR_FAULTS)};
    const char *name = line + strcspn(line, "(") + 1;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(strrchr(line, ')') - name), name);
    return true;
}
