// Blocks with known holders. Functions called lose_* leak what they allocate, and no others do.
#include "leaks/sites.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef WITH_API
#include <memtrace/memtrace.h>
#endif

struct node {
    struct node *next;
    void *payload;
    char name[24];
};

SITE(held)
SITE(held_inside)
SITE(lose_alone)
SITE(lose_head)
SITE(lose_tail)
SITE(lose_in_cycle)
SITE(lose_behind_freed)
SITE(lose_large)
SITE(lose_on_thread)
SITE(lose_before_top)

struct node *volatile list;
void *volatile slots[8];
char *volatile inside;
__thread void *volatile own_slot;

FRAME static void *chain(void *(*allocate)(size_t), size_t length, struct node *end) {
    while (length--) {
        struct node *node = allocate(sizeof *node);
        node->next = end;
        end = node;
    }
    return end;
}

FRAME static void every_kind(void) {
    list = chain(held, 3, NULL);
    slots[5] = held(100);
    inside = (char *)held_inside(200) + 77;
    own_slot = held(300);

    lose_alone(11);
    chain(lose_head, 1, chain(lose_tail, 4, NULL));
    struct node *first = chain(lose_in_cycle, 1, NULL);
    first->next = chain(lose_in_cycle, 2, first);
    struct node *freed = held(400);
    freed[5].payload = lose_behind_freed(13);
    free(keep(freed));
    ((void **)lose_large(1 << 20))[1000] = lose_tail(17);
}

// glibc's pointer to the unused top of its heap lands in this block's last word.
FRAME static void before_the_top(void) {
    lose_before_top(24);
}

FRAME static void exit_with_a_local(void) {
    void *volatile local = held(500);
    lose_alone(11);
    scrub();
    exit(local ? 0 : 1);
}

FRAME static void abrupt_exit(void) {
    lose_alone(11);
    _exit(0);
}

FRAME static void killed(void) {
    lose_alone(11);
    raise(SIGKILL);
}

FRAME static void *map_table(size_t size) {
    return keep(mmap(NULL, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

FRAME static void mappings(void) {
    void **table = map_table((size_t)8 << 30), **sealed = map_table(4096), **gone = map_table(4096);
    table[1 << 20] = held(600);
    sealed[1] = held(601);
    gone[1] = lose_alone(11);
    CHECK(mprotect(sealed, 4096, PROT_NONE) == 0 && munmap(gone, 4096) == 0);
}

static sem_t ready;
static pthread_key_t key;

FRAME static void wait_for_ever(void) {
    sem_post(&ready);
    for (int i = 0; i < 1000; i++)
        pause();
}

FRAME static void *hold_on_thread(void *unused) {
    pthread_setname_np(pthread_self(), "holder");
    void *volatile on_stack = held(700);
    own_slot = held(701);
    pthread_setspecific(key, held(702));
    void *in_register = held(703);
    struct node *freed = held(400);
    freed[5].payload = lose_behind_freed(13);
    free(keep(freed));
    scrub();
    wait_for_ever();
    keep(in_register);
    return keep(on_stack) ? unused : NULL;
}

FRAME static void *lose_and_end(void *argument) {
    void *volatile on_stack = lose_on_thread(19);
    own_slot = lose_on_thread(23);
    return keep(on_stack) ? argument : NULL;
}

FRAME static void threads(void) {
    sem_init(&ready, 0, 0);
    pthread_key_create(&key, NULL);
    start_thread(hold_on_thread, 0);
    sem_wait(&ready);
    pthread_join(start_thread(lose_and_end, (uintptr_t)lose_alone(11)), NULL);
}

static void *exit_last(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    slots[0] = held(100);
    lose_on_thread(19);
    return NULL;
}

FRAME static void main_thread_ends_first(void) {
    start_thread(exit_last, (uintptr_t)pthread_self());
    pthread_exit(NULL);
}

FRAME static void on_fiber(void) {
    void *volatile local = held(800);
    exit(local ? 0 : 1);
}

FRAME static void switch_to_fiber(void *stack, size_t size) {
    ucontext_t context;
    void *volatile local = held(801);
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    makecontext(&context, on_fiber, 0);
    setcontext(&context);
    keep(local);
}

FRAME static void fiber(void) {
    switch_to_fiber(held(1 << 16), 1 << 16);
}

// The frame that switched to it lies below the fiber's stack pointer.
FRAME static void fiber_on_the_stack(void) {
    char stack[1 << 16];
    switch_to_fiber(stack, sizeof stack);
}

static void exit_in_handler(int number) {
    (void)number;
    on_fiber();
}

FRAME static void alternate_stack(void) {
    void *volatile local = held(801);
    sigaltstack(&(stack_t){.ss_sp = held(1 << 16), .ss_size = 1 << 16}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = exit_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    keep(local);
}

static atomic_bool is_over;
static atomic_int signals_handled;

static void count_signal(int number) {
    (void)number;
    atomic_fetch_add(&signals_handled, 1);
}

// The only pointers to many blocks are in one that moves all the time.
static void *shuffle(void *seed) {
    enum { CHILDREN = 16 };
    uint64_t state = (uintptr_t)seed;
    void **table = held(CHILDREN * sizeof *table);
    while (!atomic_load(&is_over)) {
        table = realloc(table, CHILDREN * sizeof *table + next_random(&state) % 300000);
        size_t child = next_random(&state) % CHILDREN;
        free(table[child]);
        table[child] = held(1 + next_random(&state) % 64);
    }
    for (size_t child = 0; child < CHILDREN; child++)
        free(table[child]);
    free(table);
    return NULL;
}

static void *raise_signals(void *unused) {
    for (int sent = 1; !atomic_load(&is_over); sent++) {
        raise(SIGURG);
        CHECK(atomic_load(&signals_handled) == sent);
    }
    return unused;
}

static void *return_at_once(void *unused) {
    return unused;
}

static void *start_threads(void *unused) {
    while (!atomic_load(&is_over))
        pthread_join(start_thread(return_at_once, 0), NULL);
    return unused;
}

FRAME static void busy(void) {
    signal(SIGURG, count_signal);
    pthread_t started[] = {start_thread(shuffle, 1), start_thread(shuffle, 2),
                           start_thread(shuffle, 3), start_thread(raise_signals, 0),
                           start_thread(start_threads, 0)};
    int poller = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    say("running");
    CHECK(epoll_wait(poller, &event, 1, -1) == 1);
    atomic_store(&is_over, true);
    for (size_t i = 0; i < COUNT_OF(started); i++)
        pthread_join(started[i], NULL);
}

#ifdef WITH_API
SITE(pool_memory)

static struct {
    memtrace_heap heap;
    char *last_chunk, *next;
} pool;

// Each chunk starts with a link to the one before, inside its core.
static void grow_pool(void) {
    char **chunk = pool_memory(4096);
    *chunk = pool.last_chunk;
    pool.next = (pool.last_chunk = (char *)chunk) + 16;
    memtrace_heap_add_core(pool.heap, chunk, 4096);
}

#define POOL_SITE(name)                                                                            \
    FRAME static void *name(size_t size) {                                                         \
        memtrace_allocate(pool.heap, pool.next, size);                                             \
        pool.next += size;                                                                         \
        return pool.next - size;                                                                   \
    }

POOL_SITE(held_in_pool)
POOL_SITE(lose_in_pool)

FRAME static void custom_heaps(void) {
    pool.heap = memtrace_heap_create("Pool", MEMTRACE_PARENT_INFERRED, 0);
    grow_pool();
    grow_pool();
    list = chain(held_in_pool, 2, NULL);
    list->payload = held(100);
    ((struct node *)lose_in_pool(48))->payload = lose_tail(17);
    struct node *freed = held_in_pool(48);
    freed->payload = lose_behind_freed(13);
    memtrace_free(pool.heap, freed);
    grow_pool();
    memtrace_allocate_at(memtrace_heap_create("GPU", 0, MEMTRACE_HEAP_OFFSETS), 0x1000, 64);
}

FRAME static void asks(void) {
    lose_alone(11);
    scrub();
    errno = EDOM;
    int result = memtrace_snapshot();
    CHECK(errno == EDOM);
    say("%d", result);
    lose_head(100);
}
#endif

int main(int argc, char **argv) {
    SCENARIO(every_kind)
    SCENARIO(before_the_top)
    SCENARIO(exit_with_a_local)
    SCENARIO(abrupt_exit)
    SCENARIO(killed)
    SCENARIO(mappings)
    SCENARIO(threads)
    SCENARIO(main_thread_ends_first)
    SCENARIO(fiber)
    SCENARIO(fiber_on_the_stack)
    SCENARIO(alternate_stack)
    SCENARIO(busy)
#ifdef WITH_API
    SCENARIO(custom_heaps)
    SCENARIO(asks)
#endif
    return NO_SUCH_SCENARIO;
}
