// Threads and a forked child that each run a script of their own, and allocate with malloc. A
// block's size is 9000 plus its script's line. The walker itself allocates.
#include "api.h"

#include <pthread.h>
#include <sys/wait.h>

static _Thread_local unsigned line;

static void walk(memtrace_script_stack *stack) {
    if (!line)
        return;
    void *volatile scratch = malloc(33);
    free(scratch);
    memtrace_script_add_frame(stack, "Toy", "update", "game.toy", line);
}

static void *run_script(void *number) {
    for (int i = 0; i < 200; i++) {
        line = (unsigned)(uintptr_t)number;
        keep(malloc(9000 + line));
        line = 0;
    }
    return NULL;
}

int main(void) {
    memtrace_script_set_walker(walk);
    pthread_t threads[4];
    for (uintptr_t i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, run_script, (void *)(i + 1)) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    run_script((void *)5);
    if (fork() == 0)
        run_script((void *)6);
    wait(NULL);
    return 0;
}
