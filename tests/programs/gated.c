// Runs for `check` to judge. The first argument names one, and the second is a size in bytes.
#include "common.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { WORKERS = 3, MASTER_BYTES = 4 << 20 };

static size_t size;
static void *volatile held;

__attribute__((noinline)) static void lose(void) {
    held = malloc(size);
    held = NULL;
}

static void leak(void) {
    if (size)
        lose();
    free(keep(malloc(100)));
}

static void wait_for_signal(void) {
    for (;;)
        pause();
}

// One worker ends by exit(), one by _exit(), and one by the master's signal.
static void serve(void) {
    held = malloc(MASTER_BYTES);
    int ready[2];
    CHECK(pipe(ready) == 0);
    for (int number = 0; number < WORKERS; number++) {
        pid_t worker = fork();
        if (worker == 0) {
            void *volatile own = malloc(size);
            free(own);
            CHECK(write(ready[1], "", 1) == 1);
            if (number == 0)
                exit(0);
            if (number == 1)
                _exit(0);
            wait_for_signal();
        }
        CHECK(read(ready[0], &(char){0}, 1) == 1);
        if (number == 2)
            kill(worker, SIGTERM);
        CHECK(waitpid(worker, NULL, 0) == worker);
    }
    free(held);
}

static void become_daemon(void) {
    CHECK(daemon(1, 1) == 0);
    leak();
}

static void free_twice(void) {
    free_twice_unnoticed();
    _exit(0);
}

static void *idle(void *unused) {
    wait_for_signal();
    return NULL;
}

static void free_twice_after_threaded_fork(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
    if (fork() == 0)
        free_twice();
    wait(NULL);
}

static void free_twice_when_told(void) {
    say("ready");
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1);
    free_twice();
}

static void leak_after_a_line(void) {
    leak();
    say("ready");
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1);
}

static void crash(void) {
    leak();
    abort();
}

__attribute__((noinline)) static void fill_own_arena(void) {
    char *arena = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(arena != MAP_FAILED);
    memset(keep(arena), 1, size);
    free(keep(malloc(100)));
}

static void *fill_after_first_thread(void *first) {
    CHECK(pthread_join(*(pthread_t *)first, NULL) == 0);
    fill_own_arena();
    exit(0);
}

static void outlive_first_thread(void) {
    static pthread_t first, second;
    first = pthread_self();
    CHECK(pthread_create(&second, NULL, fill_after_first_thread, &first) == 0);
    pthread_exit(NULL);
}

static void do_nothing(void) {}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } runs[] = {{.name = "leak", .run = leak},
                {.name = "serve", .run = serve},
                {.name = "daemon", .run = become_daemon},
                {.name = "fork_twice", .run = free_twice_after_threaded_fork},
                {.name = "attach_twice", .run = free_twice_when_told},
                {.name = "wait", .run = leak_after_a_line},
                {.name = "crash", .run = crash},
                {.name = "arena", .run = fill_own_arena},
                {.name = "outlive", .run = outlive_first_thread},
                {.name = "nothing", .run = do_nothing}};
    size = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        if (strcmp(argv[1], runs[i].name) == 0) {
            runs[i].run();
            return 0;
        }
    }
    return 2;
}
