#include "runtime/linux/preload/dead_stack.h"

#include "runtime/patch/patches.h"

static void (*next_thread_exit)(void *result);

__attribute__((noinline)) void dead_stack_clear(void) {
    volatile uintptr_t words[64];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = 0;
}

// It ends in a tail call, so that destructors do not run inside the runtime.
static void hook_thread_exit(void *result) {
    dead_stack_clear();
    next_thread_exit(result);
}

void dead_stack_patch_thread_exit(void) {
    patches_replace("pthread_exit", hook_thread_exit, (void **)&next_thread_exit);
}
