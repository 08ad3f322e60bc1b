// The clean ends of a process that pass neither exit() nor the hook of _exit(). One that does not
// even use libc is for the recorder to catch (record/linux/snapshot/exit/exit_watch.h).
#include "runtime/hooks/linux/clone.h"
#include "runtime/linux/variant.h"
#include "runtime/tracer/requests.h"
#include "wire/linux/call.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static system_call_function *_Atomic next_syscall;

static system_call_function *find_next(void) {
    if (!atomic_load(&next_syscall))
        atomic_store(&next_syscall,
                     (system_call_function *)variant_find_next("syscall", syscall).address);
    return atomic_load(&next_syscall);
}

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

static bool is_exit_call(long number) {
    return number == SYS_exit_group || number == SYS_exit;
}

// These calls take no sixth word.
SLOW_PATH static long make_watched_call(long number, long a, long b, long c, long d, long e) {
    struct system_call call = {.make = find_next(), .number = number, .arguments = {a, b, c, d, e}};
    if (!is_exit_call(number))
        return clone_system_call(&call);
    if (tracer_is_recording())
        before_exit_call(number, a);
    return call.make(number, a, b, c, d, e, 0);
}

// On x86-64 the sixth word is on the stack, where a caller that passed fewer keeps something else.
// A compiler would store it there again for a tail call, and could undo another thread's change.
// Left unnamed, it stays in place for libc.
#ifdef __x86_64__
#define WORDS long number, long a, long b, long c, long d, long e
#define SAME_WORDS number, a, b, c, d, e
#else
#define WORDS long number, long a, long b, long c, long d, long e, long f
#define SAME_WORDS number, a, b, c, d, e, f
#endif

typedef long passing_function(WORDS);

// It ends in a tail call, so that a thread that waits in it is not inside the runtime.
EXPORTED passing_function hook_syscall __asm__("syscall");
long hook_syscall(WORDS) {
    if (UNLIKELY(is_exit_call(number) || clone_handles_system_call(number)))
        return make_watched_call(number, a, b, c, d, e);
    passing_function *next = (passing_function *)(void (*)(void))find_next();
    return next(SAME_WORDS);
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
