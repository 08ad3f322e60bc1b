// The player: makes the calls that it reads from its standard input, a socket, on whichever malloc
// it was started with, and replies with how much memory that takes.
//
// Its threads take turns, so that a replay gives the same result on a busy machine. The one whose
// turn it is owns all the state here. Nothing of the player's own comes from malloc, and its tables
// and stacks are shared mappings, which the kernel counts apart from anonymous memory.
#include "analysis/replay/commands.h"
#include "replay/linux/player/clock.h"
#include "replay/linux/player/meter.h"
#include "replay/linux/player/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SOCKET = STDIN_FILENO, INPUT_COMMANDS = 4096, STACK_BYTES = 256 << 10 };

struct player_thread {
    pthread_t handle;
    sem_t turn;
    void *stack; // Kept for the next thread with this number.
    bool is_running, must_end;
};

static char **slots;
static struct player_thread *threads;
static uint64_t slot_count, thread_count;

static struct {
    struct player_command *commands;
    size_t next, count;
} input;

static void *map_table(uint64_t size_bytes) {
    void *table = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED)
        _exit(PLAYER_OUT_OF_MEMORY);
    return table;
}

static void reply(const void *data, size_t size) {
    for (size_t sent = 0; sent < size;) {
        ssize_t more = write(SOCKET, (const char *)data + sent, size - sent);
        if (more < 0 && errno != EINTR)
            _exit(PLAYER_BAD_INPUT);
        sent += more > 0 ? (size_t)more : 0;
    }
}

// Ends the process at the end of the input.
static void read_commands(void) {
    size_t size = 0;
    while (size == 0 || size % sizeof *input.commands) {
        ssize_t more = read(SOCKET, (char *)input.commands + size,
                            INPUT_COMMANDS * sizeof *input.commands - size);
        if (more == 0 || (more < 0 && errno != EINTR))
            _exit(more == 0 && size == 0 ? EXIT_SUCCESS : PLAYER_BAD_INPUT);
        size += more > 0 ? (size_t)more : 0;
    }
    input.next = 0;
    input.count = size / sizeof *input.commands;
}

static char **slot_at(uint32_t slot) {
    if (slot >= slot_count)
        _exit(PLAYER_BAD_INPUT);
    return &slots[slot];
}

static struct player_thread *thread_at(uint32_t number) {
    if (number >= thread_count)
        _exit(PLAYER_BAD_INPUT);
    return &threads[number];
}

static void touch(volatile char *block, uint64_t from, uint64_t to) {
    for (uint64_t offset = from; offset < to; offset += PLAYER_PAGE_BYTES)
        block[offset] = 1;
    if (from < to)
        block[to - 1] = 1;
}

static void *call_allocator(const struct player_command *command) {
    if (command->kind == COMMAND_REALLOCATE)
        return realloc(*slot_at(command->old_slot), command->bytes);
    if (command->kind == COMMAND_ALLOCATE_ZEROED)
        return calloc(1, command->bytes);
    if (!command->alignment_shift)
        return malloc(command->bytes);
    size_t alignment = (size_t)1 << command->alignment_shift % 64;
    void *block;
    int failure =
        posix_memalign(&block, alignment < sizeof block ? sizeof block : alignment, command->bytes);
    return failure ? NULL : block;
}

static void allocate(const struct player_command *command) {
    char *block = call_allocator(command);
    if (!block && command->bytes)
        _exit(PLAYER_OUT_OF_MEMORY);
    if (command->bytes < LEAST_LARGE_BLOCK_BYTES)
        touch(block, 0, command->bytes);
    *slot_at(command->slot) = block;
}

static void await_turn(struct player_thread *self) {
    while (sem_wait(&self->turn) != 0)
        continue;
}

static void *play(void *thread);

static void give_turn(struct player_thread *thread) {
    if (thread->is_running) {
        sem_post(&thread->turn);
        return;
    }
    if (!thread->stack)
        thread->stack = map_table(STACK_BYTES);
    thread->is_running = true;
    thread->must_end = false;
    sem_init(&thread->turn, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, thread->stack, STACK_BYTES);
    if (pthread_create(&thread->handle, &attributes, play, thread) != 0)
        _exit(PLAYER_OUT_OF_THREADS);
    pthread_attr_destroy(&attributes);
    // Only now, since pthread_create() calls the allocator too.
    sem_post(&thread->turn);
}

static void end_thread(struct player_thread *thread) {
    if (!thread->is_running)
        return;
    thread->must_end = true;
    sem_post(&thread->turn);
    pthread_join(thread->handle, NULL);
    thread->is_running = false;
}

// Does all that this thread can do by itself, and returns the command that stopped it, or NULL.
static const struct player_command *make_calls(void) {
    while (input.next < input.count) {
        const struct player_command *command = &input.commands[input.next++];
        switch (command->kind) {
        case COMMAND_ALLOCATE:
        case COMMAND_ALLOCATE_ZEROED:
        case COMMAND_REALLOCATE:
            allocate(command);
            break;
        case COMMAND_FREE:
            free(*slot_at(command->slot));
            break;
        case COMMAND_TOUCH:
            touch(*slot_at(command->slot), (uint64_t)command->first_page * PLAYER_PAGE_BYTES,
                  command->bytes);
            break;
        case COMMAND_SET_CLOCK:
            player_clock_set(command->time_ns);
            break;
        default:
            return command;
        }
    }
    return NULL;
}

static void *play(void *thread) {
    static uint64_t cpu_ns;
    struct player_thread *self = thread;
    await_turn(self);
    while (!self->must_end) {
        uint64_t before_ns = player_clock_thread_cpu_ns();
        const struct player_command *command = make_calls();
        cpu_ns += player_clock_thread_cpu_ns() - before_ns;
        if (!command) {
            read_commands();
        } else if (command->kind == COMMAND_SWITCH) {
            give_turn(thread_at(command->thread));
            await_turn(self);
        } else if (command->kind == COMMAND_END_THREAD) {
            end_thread(thread_at(command->thread));
        } else {
            struct measurement measurement = meter_measure();
            measurement.cpu_ns = cpu_ns;
            reply(&measurement, sizeof measurement);
        }
    }
    return NULL;
}

static void greet(void) {
    struct player_greeting *greeting = map_table(sizeof *greeting);
    Dl_info library;
    if (dladdr(dlsym(RTLD_NEXT, "malloc"), &library))
        strncpy(greeting->library_path, library.dli_fname, sizeof greeting->library_path - 1);
    reply(greeting, sizeof *greeting);
}

int main(int argument_count, char **arguments) {
    if (argument_count != 3) {
        static const char usage[] = "This is a part of `memtrace replay`, which starts it.\n";
        return write(STDERR_FILENO, usage, sizeof usage - 1) < 0 ? EXIT_FAILURE : PLAYER_BAD_INPUT;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    slot_count = strtoull(arguments[1], NULL, 10);
    thread_count = strtoull(arguments[2], NULL, 10);
    slots = map_table(slot_count * sizeof *slots);
    threads = map_table(thread_count * sizeof *threads);
    input.commands = map_table(INPUT_COMMANDS * sizeof *input.commands);
    greet();
    meter_start();
    threads[0].is_running = true;
    sem_init(&threads[0].turn, 0, 1);
    play(&threads[0]);
    return PLAYER_BAD_INPUT;
}
