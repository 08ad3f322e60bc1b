#include "base/os/linux/cgroup.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_TEXT_BYTES = 8192 };

// Version 1 spells "no limit" as a number near 2^63.
static const uint64_t NO_LIMIT = UINT64_C(1) << 62;

static const char *root_of(const struct cgroup *cgroup) {
    return cgroup->is_version_1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
}

// Closes the file. The text starts with a newline, so that each line can be searched for by one.
static bool read_lines(int fd, char text[MOST_TEXT_BYTES]) {
    ssize_t size = fd < 0 ? -1 : read(fd, text + 1, MOST_TEXT_BYTES - 2);
    fd_cleanup(&fd);
    text[0] = '\n';
    text[size > 0 ? size + 1 : 1] = '\0';
    return size > 0;
}

bool kernel_file_read_number(const char *directory, const char *file, const char *line_start,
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

struct cgroup cgroup_find(int fd) {
    static const char in_version_1[] = ":memory:", in_version_2[] = "\n0::";
    char text[MOST_TEXT_BYTES];
    read_lines(fd, text);
    const char *path = strstr(text, in_version_1);
    struct cgroup cgroup = {.is_version_1 = path != NULL};
    path = path ? path : strstr(text, in_version_2);
    if (!path)
        return cgroup;
    path += strlen(cgroup.is_version_1 ? in_version_1 : in_version_2);
    cgroup.directory = memory_format("%s%.*s", root_of(&cgroup), (int)strcspn(path, "\n"), path);
    return cgroup;
}

void cgroup_free(struct cgroup *cgroup) {
    free(TAKE(cgroup->directory));
}

bool cgroup_go_to_parent(struct cgroup *cgroup) {
    char *slash = strrchr(cgroup->directory + strlen(root_of(cgroup)), '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

bool cgroup_read_limit(const struct cgroup *cgroup, uint64_t *limit_bytes) {
    const char *file = cgroup->is_version_1 ? "memory.limit_in_bytes" : "memory.max";
    return kernel_file_read_number(cgroup->directory, file, "\n", limit_bytes) &&
           *limit_bytes < NO_LIMIT;
}
