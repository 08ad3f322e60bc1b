#include "record/linux/patch/live_jumps.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "record/linux/snapshot/roots/thread_stacks.h"

#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10, STEP_MICROSECONDS = 1000 };

void live_jumps_add(live_jump_array *jumps, struct live_jump jump) {
    array_each (known, jumps) {
        if (known->function_addr == jump.function_addr) {
            *known = jump;
            return;
        }
    }
    array_push(jumps, jump);
}

static bool has_any(const live_jump_array *jumps, bool is_written) {
    array_each (jump, jumps)
        if (jump->is_written == is_written)
            return true;
    return false;
}

// The unwritten jump that will cover the address with another byte than its first, or NULL.
static const struct live_jump *jump_over(const live_jump_array *jumps, uint64_t address) {
    array_each (jump, jumps)
        if (!jump->is_written && address > jump->function_addr &&
            address < jump->function_addr + PATCH_JUMP_BYTES)
            return jump;
    return NULL;
}

// A signal's handler will return to where its thread stood, and that is out of our reach.
static bool has_handler_in_the_way(const live_jump_array *jumps,
                                   const struct stopped_threads *threads) {
    CLEANUP(thread_stacks_close) struct Dwfl *stacks = thread_stacks_open(threads);
    CLEANUP(array_cleanup) thread_frames frames = {0};
    array_each (thread, &threads->all) {
        thread_stacks_unwind(stacks, thread, &frames);
        for (size_t i = 1; i < frames.count; i++)
            if (frames.items[i].was_interrupted &&
                jump_over(jumps, frames.items[i].return_addr - 1))
                return true;
    }
    return false;
}

static void move_aside(const live_jump_array *jumps, const struct stopped_thread *thread) {
    uint64_t address = thread->registers.rip;
    const struct live_jump *jump = jump_over(jumps, address);
    if (jump)
        ptrace(PTRACE_POKEUSER, thread->tid, offsetof(struct user, regs.rip),
               jump->slot_addr + PATCH_STUB_BYTES +
                   jump->trampoline.moved_to[address - jump->function_addr]);
}

// Through a thread that is alive. It can write to code.
static int open_memory(const struct stopped_threads *threads, struct error *err) {
    assert(threads->all.items);
    CLEANUP(memory_cleanup)
    char *path =
        memory_format("/proc/%d/task/%d/mem", (int)threads->pid, (int)threads->all.items[0].tid);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        error_from_errno(err, "cannot open %s", path);
    return fd;
}

static bool stop_outside_handlers(const live_jump_array *jumps, struct stopped_threads *threads,
                                  struct error *err) {
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
    for (; clock_ns(CLOCK_MONOTONIC) < deadline_ns; usleep(STEP_MICROSECONDS)) {
        if (!stopped_threads_stop(threads, err))
            return false;
        if (!has_handler_in_the_way(jumps, threads))
            return true;
        stopped_threads_free(threads);
    }
    error_set(err, "for %d s, a signal handler was interrupting its allocator", PATIENCE_SECONDS);
    return error_add_hint(err, "try again, or start it with `memtrace record -- PROGRAM`");
}

// The module may have been unloaded since, and another may lie there now.
static bool is_ours_to_patch(int memory_fd, const struct live_jump *jump) {
    uint8_t found[PATCH_JUMP_BYTES];
    return pread(memory_fd, found, sizeof found, (off_t)jump->function_addr) == sizeof found &&
           (memcmp(found, jump->trampoline.original, sizeof found) == 0 ||
            *found == PATCH_JUMP_OPCODE);
}

bool live_jumps_write(live_jump_array *jumps, pid_t pid, struct error *err) {
    CLEANUP(stopped_threads_free) struct stopped_threads threads = {.pid = pid};
    if (!has_any(jumps, false))
        return true;
    CLEANUP(fd_cleanup)
    int memory_fd = stop_outside_handlers(jumps, &threads, err) ? open_memory(&threads, err) : -1;
    if (memory_fd < 0)
        return false;
    // First, since the threads run on if we are killed.
    array_each (thread, &threads.all)
        move_aside(jumps, thread);
    array_each (jump, jumps) {
        uint8_t code[PATCH_JUMP_BYTES];
        patch_encode_jump(code, jump->function_addr, jump->slot_addr);
        if (jump->is_written || !is_ours_to_patch(memory_fd, jump))
            continue;
        if (pwrite(memory_fd, code, sizeof code, (off_t)jump->function_addr) != sizeof code)
            return error_from_errno(err, "cannot patch its allocator");
        jump->is_written = true;
    }
    return true;
}

bool live_jumps_remove(live_jump_array *jumps, pid_t pid, struct error *err) {
    CLEANUP(stopped_threads_free) struct stopped_threads threads = {.pid = pid};
    if (!has_any(jumps, true))
        return true;
    CLEANUP(fd_cleanup)
    int memory_fd = stopped_threads_stop(&threads, err) ? open_memory(&threads, err) : -1;
    if (memory_fd < 0)
        return kill(pid, 0) != 0;
    array_each (jump, jumps) {
        uint8_t code[PATCH_JUMP_BYTES], found[PATCH_JUMP_BYTES] = {0};
        patch_encode_jump(code, jump->function_addr, jump->slot_addr);
        off_t place = (off_t)jump->function_addr;
        if (pread(memory_fd, found, sizeof found, place) == sizeof found &&
            memcmp(found, code, sizeof code) == 0 &&
            pwrite(memory_fd, jump->trampoline.original, sizeof code, place) != sizeof code)
            return error_from_errno(err, "cannot restore its allocator");
        jump->is_written = false;
    }
    return true;
}
