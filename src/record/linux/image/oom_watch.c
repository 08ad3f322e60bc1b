#include "record/linux/image/oom_watch.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/text/units.h"
#include "record/linux/proc_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_TEXT_BYTES = 8192 };

// Version 1 spells "no limit" as a number near 2^63.
static const uint64_t NO_LIMIT = UINT64_C(1) << 62;

static const char *root_of(const struct oom_watch *watch) {
    return watch->is_version_1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
}

// Closes the file. The text starts with a newline, so that each line can be searched for by one.
static bool read_lines(int fd, char text[MOST_TEXT_BYTES]) {
    ssize_t size = fd < 0 ? -1 : read(fd, text + 1, MOST_TEXT_BYTES - 2);
    fd_cleanup(&fd);
    text[0] = '\n';
    text[size > 0 ? size + 1 : 1] = '\0';
    return size > 0;
}

static bool read_number(const char *directory, const char *file, const char *line_start,
                        uint64_t *number) {
    char text[MOST_TEXT_BYTES], *end;
    CLEANUP(memory_cleanup) char *path = memory_format("%s/%s", directory, file);
    const char *line =
        read_lines(open(path, O_RDONLY | O_CLOEXEC), text) ? strstr(text, line_start) : NULL;
    if (!line)
        return false;
    *number = strtoull(line + strlen(line_start), &end, 10);
    return end != line + strlen(line_start);
}

static bool read_kills(const struct oom_watch *watch, uint64_t *kills) {
    return read_number(watch->directory,
                       watch->is_version_1 ? "memory.oom_control" : "memory.events", "\noom_kill ",
                       kills);
}

// False at the root.
static bool go_to_parent(const struct oom_watch *watch, char *directory) {
    char *slash = strrchr(directory + strlen(root_of(watch)), '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

void oom_watch_open(struct oom_watch *watch, pid_t pid) {
    static const char in_version_1[] = ":memory:", in_version_2[] = "\n0::";
    char text[MOST_TEXT_BYTES];
    read_lines(proc_open(pid, "cgroup"), text);
    const char *path = strstr(text, in_version_1);
    *watch = (struct oom_watch){.is_version_1 = path != NULL};
    path = path ? path : strstr(text, in_version_2);
    if (!path)
        return;
    path += strlen(watch->is_version_1 ? in_version_1 : in_version_2);
    watch->directory = memory_format("%s%.*s", root_of(watch), (int)strcspn(path, "\n"), path);
    // A cgroup may leave memory to its parent, and a container may have its own as the root.
    while (!read_kills(watch, &watch->kills_before)) {
        if (!go_to_parent(watch, watch->directory)) {
            oom_watch_close(watch);
            return;
        }
    }
}

void oom_watch_close(struct oom_watch *watch) {
    free(TAKE(watch->directory));
}

char *oom_watch_explain(const struct oom_watch *watch) {
    uint64_t kills, lowest_limit = NO_LIMIT;
    if (!watch->directory || !read_kills(watch, &kills) || kills == watch->kills_before)
        return NULL;
    CLEANUP(memory_cleanup) char *directory = memory_copy_text(watch->directory);
    do {
        uint64_t limit;
        if (read_number(directory, watch->is_version_1 ? "memory.limit_in_bytes" : "memory.max",
                        "\n", &limit))
            lowest_limit = min_u64(lowest_limit, limit);
    } while (go_to_parent(watch, directory));
    // The count does not say which of the cgroup's processes was killed.
    if (lowest_limit == NO_LIMIT)
        return memory_copy_text("likely because the machine ran out of memory");
    return memory_format("likely for exceeding its cgroup's memory limit of %s",
                         format_size(lowest_limit).text);
}
