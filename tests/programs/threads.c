// Threads that count their own blocks. Most scenarios end by saying the count and bytes of all
// blocks made in counted_*(), then of those still live.
#include "common.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { THREADS = 8, STEPS = 30000, SLOTS = 64, SHORT_THREADS = 3000, CROWD = 200 };
enum { NO_SECCOMP = 77 };

static atomic_size_t made_count, made_bytes, live_count, live_bytes;
static size_t *_Atomic slots[SLOTS];
static pthread_barrier_t barrier;
static pthread_key_t key;
static size_t thread_count; // The second argument.

static size_t *count_birth(size_t *block, size_t size) {
    *block = size;
    made_count++, live_count++;
    made_bytes += size, live_bytes += size;
    return block;
}

static void count_death(const size_t *block) {
    if (block)
        live_count--, live_bytes -= *block;
}

FRAME static size_t *counted_malloc(size_t size) {
    return count_birth(malloc(size), size);
}

FRAME static size_t *counted_realloc(size_t *block, size_t size) {
    count_death(block);
    return count_birth(realloc(block, size), size);
}

FRAME static void counted_free(size_t *block) {
    count_death(block);
    free(block);
}

static void say_totals(void) {
    say("%zu %zu %zu %zu", made_count, made_bytes, live_count, live_bytes);
}

static void *swap_blocks(void *seed) {
    uint64_t random = (uintptr_t)seed;
    for (int step = 0; step < STEPS; step++) {
        size_t *block = counted_malloc(8 + next_random(&random) % 100);
        counted_free(atomic_exchange(&slots[next_random(&random) % SLOTS], block));
    }
    return NULL;
}

static void one_thread(void) {
    swap_blocks(NULL);
    say_totals();
}

static void freeing_for_each_other(void) {
    run_threads(swap_blocks, THREADS);
    say_totals();
}

// Blocks move, while other threads ask for the size that they leave behind.
static void *move_blocks(void *seed) {
    uint64_t random = (uintptr_t)seed;
    for (int step = 0; step < STEPS / 2; step++) {
        size_t *block = counted_realloc(counted_malloc(24), 100 + next_random(&random) % 400);
        counted_free(atomic_exchange(&slots[next_random(&random) % SLOTS], block));
    }
    return NULL;
}

static void racing_reallocs(void) {
    run_threads(move_blocks, THREADS);
    say_totals();
}

static void destroy_key(void *block) {
    counted_free(block);
    keep(counted_malloc(16));
}

static void *set_key(void *index) {
    pthread_setspecific(key, counted_malloc(32 + (uintptr_t)index));
    return NULL;
}

static void short_threads(void) {
    pthread_key_create(&key, destroy_key);
    for (int started = 0; started < SHORT_THREADS; started += 4)
        run_threads(set_key, 4);
    say_totals();
}

// What C++ compilers call for a thread_local object.
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *module);
extern void *__dso_handle;

static void destroy_local(void *block) {
    counted_free(block);
    keep(counted_malloc(8));
}

static void *set_key_and_local(void *index) {
    __cxa_thread_atexit_impl(destroy_local, counted_malloc(24), &__dso_handle);
    return set_key(index);
}

static size_t mapped_pages(void) {
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(fscanf(file, "%zu", &pages) == 1);
    fclose(file);
    return pages;
}

// What the first ones used must serve the rest.
static void many_short_threads(void) {
    enum { SLACK_PAGES = (256 << 20) / 4096 };
    pthread_key_create(&key, destroy_key);
    run_threads(set_key_and_local, 4);
    size_t pages_before = mapped_pages();
    for (size_t started = 4; started < thread_count; started += 4)
        run_threads(set_key_and_local, 4);
    CHECK(mapped_pages() < pages_before + SLACK_PAGES);
    say_totals();
}

// A thread that waited for another, or for the recorder, would make a system call.
static void *allocate_without_system_calls(void *unused) {
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    for (int step = 0; step < STEPS; step++) {
        counted_free(counted_malloc(64));
        if (step != 10)
            continue;
        pthread_barrier_wait(&barrier);
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                  &(struct sock_fprog){COUNT_OF(only_exit), only_exit}) != 0)
            _exit(NO_SECCOMP);
    }
    syscall(SYS_exit, 0);
    return NULL;
}

static void contending(void) {
    pthread_barrier_init(&barrier, NULL, thread_count);
    run_threads(allocate_without_system_calls, thread_count);
    say_totals();
}

static sem_t has_stopped, may_go_on;
static atomic_bool is_done;

static void stop_here(int number) {
    sem_post(&has_stopped);
    while (sem_wait(&may_go_on) != 0) {
    }
}

static void *swap_until_done(void *unused) {
    counted_free(counted_malloc(8));
    pthread_barrier_wait(&barrier);
    while (!is_done)
        counted_free(atomic_exchange(&slots[0], counted_malloc(8)));
    return NULL;
}

// As a garbage collector does. Each pause sees more events than the test lets a ring hold.
static void stopping_a_thread(void) {
    sem_init(&has_stopped, 0, 0);
    sem_init(&may_go_on, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    signal(SIGUSR1, stop_here);
    pthread_t victim = start_thread(swap_until_done, 0);
    pthread_barrier_wait(&barrier);
    for (int round = 0; round < 100; round++) {
        usleep(100);
        pthread_kill(victim, SIGUSR1);
        sem_wait(&has_stopped);
        // Small blocks go to this thread's cache, so none needs a lock that the victim may hold.
        for (int step = 0; step < 2000; step++)
            counted_free(counted_malloc(8));
        sem_post(&may_go_on);
        counted_free(atomic_exchange(&slots[0], NULL));
    }
    is_done = true;
    pthread_join(victim, NULL);
    say_totals();
}

static void *allocate_with_no_address_space(void *unused) {
    pthread_barrier_wait(&barrier);
    free(keep(malloc(8)));
    return NULL;
}

// The runtime can then map nothing for a new thread.
static void out_of_address_space(void) {
    pthread_barrier_init(&barrier, NULL, 2);
    counted_malloc(7777);
    pthread_t thread = start_thread(allocate_with_no_address_space, 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}) == 0);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    say("done");
}

static void *meet_crowd(void *unused) {
    size_t *block = counted_malloc(40);
    pthread_barrier_wait(&barrier);
    counted_free(block);
    return counted_malloc(48);
}

static void crowd(void) {
    pthread_barrier_init(&barrier, NULL, CROWD);
    run_threads(meet_crowd, CROWD);
    say_totals();
}

static void *allocate_then_idle(void *unused) {
    counted_malloc(56);
    pthread_barrier_wait(&barrier);
    pause();
    return NULL;
}

static void *allocate_until_cancelled(void *unused) {
    for (int step = 0;; step++) {
        counted_free(counted_malloc(64));
        if (step == 1000)
            pthread_barrier_wait(&barrier);
        pthread_testcancel();
    }
}

static void idle_and_cancelled(void) {
    pthread_barrier_init(&barrier, NULL, 3);
    start_thread(allocate_then_idle, 0);
    pthread_t victim = start_thread(allocate_until_cancelled, 0);
    pthread_barrier_wait(&barrier);
    pthread_cancel(victim);
    pthread_join(victim, NULL);
    say_totals();
}

static void exit_under_load(void) {
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++)
        start_thread(allocate_until_cancelled, 0);
    pthread_barrier_wait(&barrier);
    counted_malloc(7777);
}

enum naming { INHERITED, BY_SELF, BY_PRCTL, BY_OTHER_EARLY, BY_OTHER_LATE, NAMINGS };

static void *be_named(void *argument) {
    enum naming naming = (uintptr_t)argument;
    if (naming != BY_OTHER_EARLY)
        keep(malloc(1));
    if (naming == BY_SELF)
        pthread_setname_np(pthread_self(), "by self");
    if (naming == BY_PRCTL)
        prctl(PR_SET_NAME, "by prctl, and too long");
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    say("%ld", syscall(SYS_gettid));
    return keep(malloc(9000));
}

static void names(void) {
    pthread_barrier_init(&barrier, NULL, 2);
    for (enum naming naming = 0; naming < NAMINGS; naming++) {
        pthread_t thread = start_thread(be_named, naming);
        pthread_barrier_wait(&barrier);
        if (naming >= BY_OTHER_EARLY)
            pthread_setname_np(thread, naming == BY_OTHER_EARLY ? "early" : "late \"<b>\"");
        pthread_barrier_wait(&barrier);
        pthread_join(thread, NULL);
    }
}

int main(int argc, char **argv) {
    thread_count = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    SCENARIO(many_short_threads)
    SCENARIO(contending)
    SCENARIO(stopping_a_thread)
    SCENARIO(out_of_address_space)
    SCENARIO(one_thread)
    SCENARIO(freeing_for_each_other)
    SCENARIO(racing_reallocs)
    SCENARIO(short_threads)
    SCENARIO(crowd)
    SCENARIO(idle_and_cancelled)
    SCENARIO(exit_under_load)
    SCENARIO(names)
    return NO_SUCH_SCENARIO;
}
