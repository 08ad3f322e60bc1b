// The clean ends of a process that pass neither exit() nor the hook of _exit(). One that does not
// even use libc is for the recorder to catch (record/linux/snapshot/exit_watch.h).
#include "runtime/linux/modules/loader.h"
#include "runtime/tracer/requests.h"
#include "wire/linux/call.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// syscall() takes up to six words after the number.
typedef long system_call_function(long number, long a, long b, long c, long d, long e, long f);

static system_call_function *_Atomic next_syscall;

// That directory has a link for each thread, beside its own two. A sandbox might punish the call.
static bool is_last_thread(void) {
    if (*tracer.can_skip_ordering)
        return true;
    struct stat threads = {0};
    return tracer.pool->settings.wants_snapshot_at_exit && !atomic_load(&tracer.is_sandboxed) &&
           SYSCALL(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/task", (long)&threads) == 0 &&
           threads.st_nlink == 3;
}

SLOW_PATH static void before_exit_call(long number, long status) {
    if ((number == SYS_exit && !is_last_thread()) || !tracer_is_own_process())
        return;
    atomic_store(&tracer.pool->has_begun_exit, 1);
    tracer_read_last_rss();
    tracer_note_exit((int)status);
}

// It ends in a tail call, so that a thread that waits in it is not inside the runtime.
EXPORTED system_call_function hook_syscall __asm__("syscall");
long hook_syscall(long number, long a, long b, long c, long d, long e, long f) {
    system_call_function *next = atomic_load_explicit(&next_syscall, memory_order_relaxed);
    if (UNLIKELY(!next)) {
        next = (system_call_function *)loader_find_next("syscall").address;
        atomic_store_explicit(&next_syscall, next, memory_order_relaxed);
    }
    if (UNLIKELY(number == SYS_exit_group || number == SYS_exit) && tracer_is_recording())
        before_exit_call(number, a);
    return next(number, a, b, c, d, e, f);
}

static void after_quick_exit_handlers(void) {
    if (!tracer_is_own_process())
        return;
    atomic_fetch_or(&tracer.pool->exit_status, POOL_IS_QUICK_EXIT);
    tracer_read_last_rss();
    tracer_take_exit_snapshot();
}

// The handlers run last to first, and the program adds its own later.
__attribute__((constructor)) static void watch_quick_exit(void) {
    at_quick_exit(after_quick_exit_handlers);
}
