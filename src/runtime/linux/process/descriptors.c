#include "runtime/linux/process/descriptors.h"

#include "wire/linux/call.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

enum { NEEDED = 2 };

static struct rlimit read_limit(void) {
    struct rlimit limit = {.rlim_cur = INT_MAX, .rlim_max = INT_MAX};
    SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, (long)&limit);
    return limit;
}

// From the top, since the lowest numbers are used first.
static bool has_room_below(rlim_t limit) {
    int unused = 0;
    for (long fd = limit < INT_MAX ? (long)limit : INT_MAX; unused < NEEDED && fd-- > 0;)
        if (SYSCALL(SYS_fcntl, fd, F_GETFD) == -EBADF)
            unused++;
    return unused == NEEDED;
}

bool descriptors_suffice(void) {
    return has_room_below(read_limit().rlim_max);
}

struct rlimit descriptors_borrow(void) {
    struct rlimit before = read_limit();
    if (has_room_below(before.rlim_cur))
        return (struct rlimit){0};
    struct rlimit raised = {.rlim_cur = before.rlim_max, .rlim_max = before.rlim_max};
    SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, (long)&raised);
    return before;
}

void descriptors_give_back(struct rlimit before) {
    if (before.rlim_cur < before.rlim_max)
        SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, (long)&before);
}
