#include "runtime/linux/preload/static_hooks.h"

#include "runtime/hooks/linux/hooks.h"
#include "runtime/linux/api_note.h"
#include "runtime/linux/preload/dead_stack.h"
#include "runtime/linux/preload/static_unwinding.h"
#include "runtime/linux/process/process.h"
#include "runtime/patch/patches.h"
#include "runtime/tracer/requests.h"

#include <string.h>
#include <unistd.h>

// Only the innermost of the functions that are built on each other: every exec ends in execve(),
// and system() and popen() in posix_spawn(). That one's child has too small a stack to ask the
// recorder.
static const char *const PATCHED[] = {"execve",       "fexecve",
                                      "execveat",     "posix_spawn",
                                      "posix_spawnp", "pidfd_spawn",
                                      "pidfd_spawnp", "_Fork",
                                      "clone",        "unshare",
                                      "setns",        "syscall",
                                      "prctl",        "pthread_setname_np",
                                      "mlockall",     "mmap",
                                      "munmap",       "mremap",
                                      "sbrk",         "malloc_usable_size",
                                      "sigaction"};
enum { PATCHED_COUNT = sizeof PATCHED / sizeof *PATCHED };

static void *originals[PATCHED_COUNT];
static bool are_patched;

static struct {
    void (*exit)(int);
    void (*_Exit)(int), (*_exit)(int); // Where they are one function, only one is set.
    pid_t (*fork)(void);
} next;

struct definition static_hooks_find_next(const char *name, void *hook) {
    for (size_t i = 0; i < PATCHED_COUNT; i++) {
        if (strcmp(PATCHED[i], name) != 0)
            continue;
        if (!are_patched)
            patches_replace(PATCHED[i], hook, &originals[i]);
        if (originals[i])
            return (struct definition){.module = loader_first_module(), .address = originals[i]};
    }
    return (struct definition){.module = NULL, .address = NULL};
}

// It ends in a tail call, so that the exit handlers do not run inside the runtime.
static void hook_exit(int status) {
    if (tracer_is_own_process())
        atomic_store(&tracer.pool->has_begun_exit, 1);
    tracer_take_early_exit_snapshot();
    dead_stack_clear();
    next.exit(status);
}

// Every way to exit ends here.
static void hook_last_exit(int status) {
    if (tracer_is_own_process()) {
        tracer_read_last_rss();
        tracer_note_exit(status);
    }
    (next._Exit ? next._Exit : next._exit)(status);
}

static bool has_inner_fork;

// For a libc that is too old to build fork() on _Fork().
static pid_t hook_fork(void) {
    if (has_inner_fork)
        return next.fork();
    process_before_fork();
    pid_t child = next.fork();
    if (child == 0)
        process_after_fork_in_child();
    else
        process_after_fork_in_parent();
    return child;
}

void static_hooks_begin(void) {
    static_unwinding_begin();
    variant_find_next("syscall", syscall); // Its hook looks for it only when it is first called.
    patches_replace("exit", hook_exit, (void **)&next.exit);
    patches_replace("_Exit", hook_last_exit, (void **)&next._Exit);
    // musl's calls _Exit, from a frame in which a snapshot would find the program's old pointers.
    patches_replace("_exit", hook_last_exit, (void **)&next._exit);
    patches_replace("fork", hook_fork, (void **)&next.fork);
}

// The program's copy of the API cannot find our table by its name, so its own becomes ours. It
// lies among the relocated data, which libc has not yet made read-only.
static void take_over_api(void) {
    const struct runtime_calls *table = api_note_table();
    if (!table)
        return;
    struct runtime_calls ours = memtrace_runtime_calls;
    if (table->size_bytes < ours.size_bytes)
        ours.size_bytes = table->size_bytes;
    memcpy((void *)table, &ours, ours.size_bytes);
}

void static_hooks_end(void) {
    are_patched = true;
    hooks_memory_start();
    hooks_process_start();
    has_inner_fork = static_hooks_find_next("_Fork", NULL).address != NULL;
    take_over_api();
}
