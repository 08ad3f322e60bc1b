#include "record/linux/snapshot/roots/thread_roots.h"

#include "wire/linux/glibc_layout.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

// A function may keep values this far below its stack pointer.
enum { RED_ZONE_BYTES = 128 };

// The frames of one thread that are the program's own.
struct live_stack {
    const struct thread_frame *frames; // Innermost first.
    size_t count;
    uint64_t red_zone_bytes; // Of the innermost.
    bool is_on_fiber;
};

static bool is_in_runtime(const struct address_space *space, const struct thread_frame *frame) {
    return address_space_module_at(space, frame->return_addr - 1).is_runtime;
}

static bool is_in_c_library(const struct address_space *space, const struct thread_frame *frame) {
    struct loaded_module module = address_space_module_at(space, frame->return_addr - 1);
    return module_is_c_library(space, &module);
}

// The runtime's only futexes are those on which it waits for the recorder.
static bool waits_for_us(const struct address_space *space, const struct stopped_thread *thread,
                         const thread_frames *frames) {
    return thread->registers.orig_rax == SYS_futex && frames->count > 1 &&
           is_in_runtime(space, &frames->items[1]) && thread->registers.rsi == FUTEX_WAIT;
}

bool thread_is_in_hook(const struct address_space *space, const struct stopped_thread *thread,
                       const thread_frames *frames) {
    // The hook of system() lasts as long as its command.
    if (waits_for_us(space, thread, frames) || thread->registers.orig_rax == SYS_wait4)
        return false;
    array_each (frame, frames)
        if (is_in_runtime(space, frame))
            return true;
    return false;
}

// Our frames and those of exit() lie where the program's once did, and their unused words still
// hold its pointers.
static size_t frames_to_skip(const struct address_space *space, const struct stopped_thread *thread,
                             const thread_frames *frames, bool is_exiting) {
    if (!waits_for_us(space, thread, frames))
        return 0;
    size_t count = 0;
    for (; count + 1 < frames->count && frames->items[count + 1].stack_addr; count++) {
        const struct thread_frame *frame = &frames->items[count];
        bool is_wait_or_exit = (count == 0 || is_exiting) && is_in_c_library(space, frame);
        if (!is_wait_or_exit && !is_in_runtime(space, frame))
            break;
    }
    return count;
}

static bool starts_fiber(const struct root_map *roots, const struct thread_frame *frame) {
    static const char ENDBR64[] = "\xf3\x0f\x1e\xfa", START[] = GLIBC_FIBER_START_CODE;
    char code[sizeof ENDBR64 + sizeof START];
    if (!is_in_c_library(roots->space, frame))
        return false;
    process_memory_read(roots->memory, frame->return_addr, code, sizeof code);
    size_t skipped = memcmp(code, ENDBR64, strlen(ENDBR64)) == 0 ? strlen(ENDBR64) : 0;
    return memcmp(code + skipped, START, strlen(START)) == 0;
}

// Returns whether the thread is on a fiber. What the unwinder finds beyond its start is chance.
static bool cut_at_fiber_start(const struct root_map *roots, thread_frames *frames) {
    for (size_t i = 1; i < frames->count; i++) {
        if (starts_fiber(roots, &frames->items[i])) {
            frames->count = i + 1;
            return true;
        }
    }
    return false;
}

// Where the used part starts of the stack that the thread began on. The thread may be on another
// just now, and only a signal's frame tells for sure where it left this one. Without that, all of
// this one may be in use. So it may on a fiber, whose stack can be an array on this one.
static uint64_t lowest_used_addr(struct range home, struct live_stack stack) {
    uint64_t lowest = home.end;
    for (size_t i = 0; i < stack.count && !stack.is_on_fiber; i++) {
        const struct thread_frame *frame = &stack.frames[i];
        if (frame->stack_addr < home.start || frame->stack_addr >= home.end)
            continue;
        if (i == 0)
            lowest = frame->stack_addr - stack.red_zone_bytes;
        else if (frame->was_interrupted)
            lowest = min_u64(lowest, frame->stack_addr - RED_ZONE_BYTES);
    }
    return lowest == home.end ? home.start : max_u64(lowest, home.start);
}

// Below its stack pointer, a stack holds only what functions left behind.
static void add_home_stack(struct root_map *roots, struct range home, struct snapshot_root owner,
                           struct live_stack stack) {
    uint64_t lowest = lowest_used_addr(home, stack);
    range_map_clear(&roots->ranges, home.start, lowest);
    root_map_add(roots, lowest, home.end, (struct root_region){.root = owner});
}

// A value in a callee-saved register belongs to the outermost function that has it there. The
// functions inside that one only save and restore it, so their copies get no edge. That is why the
// frames are added outermost first.
static void add_saved_registers(struct root_map *roots, const struct thread_frame *frame,
                                uint32_t place) {
    const struct root_region *region = &roots->regions.items[place];
    for (size_t i = 0; i < CALLEE_SAVED_REGISTERS; i++) {
        uint64_t key = root_map_key(region->root.tid, frame->saved[i]);
        if (map_get(&roots->keeper_depths, key))
            continue;
        map_put(&roots->keeper_depths, key, region->depth);
        array_push(&roots->registers,
                   (struct register_value){.value = frame->saved[i], .region = place});
    }
}

// Returns the innermost frame's region.
static uint32_t add_frames(struct root_map *roots, struct snapshot_root owner,
                           struct live_stack stack) {
    uint32_t place = 0;
    for (size_t i = stack.count; i-- > 0;) {
        const struct thread_frame *frame = &stack.frames[i];
        uint64_t start = frame->stack_addr;
        uint64_t end = i + 1 < stack.count ? stack.frames[i + 1].stack_addr : start;
        const struct memory_area *area = process_memory_area(roots->memory, start);
        // A frame whose caller is on another stack has no known end, and so just its registers.
        if (!area || end <= start || end > area->end)
            end = start;
        else if (i == 0)
            start -= stack.red_zone_bytes;
        place = root_map_add(
            roots, start, end,
            (struct root_region){.root = owner,
                                 .return_addr = frame->return_addr,
                                 .frame = *frame,
                                 .caller_stack_addr =
                                     i + 1 < stack.count ? stack.frames[i + 1].stack_addr : 0,
                                 .depth = (uint32_t)(stack.count - i)});
        add_saved_registers(roots, frame, place);
    }
    return place;
}

// No vector register survives a call, so in a system call they hold only left-overs.
static void add_scratch_registers(struct root_map *roots, const struct stopped_thread *thread,
                                  uint32_t place) {
    const struct user_regs_struct *now = &thread->registers;
    const uint64_t general[] = {now->rax, now->rdi, now->rsi, now->rdx, now->r10,
                                now->r8,  now->r9,  now->rcx, now->r11};
    CLEANUP(array_cleanup) u64_array words = {0};
    for (size_t i = 0; i < COUNT_OF(general); i++)
        array_push(&words, general[i]);
    if (!stopped_thread_is_in_system_call(thread))
        stopped_thread_read_vectors(thread, &words);
    array_each (word, &words)
        if (*word)
            array_push(&roots->registers, (struct register_value){.value = *word, .region = place});
}

// A thread that waits for us in a signal's handler has its registers in the signal's frame. They
// belong to the function that was interrupted, which gets that frame as a part of its red zone.
static void join_signal_frame(struct live_stack *stack) {
    enum { LARGEST_SIGNAL_FRAME_BYTES = 64 << 10 };
    if (stack->count < 2 || !stack->frames[1].was_interrupted)
        return;
    uint64_t size_bytes = stack->frames[1].stack_addr - stack->frames[0].stack_addr;
    if (size_bytes > LARGEST_SIGNAL_FRAME_BYTES) // The handler is on a stack of its own.
        return;
    stack->frames++;
    stack->count--;
    stack->red_zone_bytes = size_bytes;
}

static void add_thread(struct root_map *roots, struct thread_roots_source source,
                       const struct stopped_thread *thread, struct snapshot_root owner) {
    CLEANUP(array_cleanup) thread_frames frames = {0};
    thread_stacks_unwind(source.stacks, thread, &frames);
    bool is_on_fiber = cut_at_fiber_start(roots, &frames);
    size_t skipped =
        frames_to_skip(roots->space, thread, &frames, thread->tid == source.exiting_tid);
    struct live_stack stack = {.frames = frames.items + skipped,
                               .count = frames.count - skipped,
                               .red_zone_bytes = RED_ZONE_BYTES,
                               .is_on_fiber = is_on_fiber};
    // A function that calls another keeps nothing there, nor do libc's wrappers of system calls.
    if (skipped ||
        (stopped_thread_is_in_system_call(thread) && is_in_c_library(roots->space, frames.items)))
        stack.red_zone_bytes = 0;
    if (skipped)
        join_signal_frame(&stack);

    add_home_stack(roots, thread_storage_stack(roots->memory, thread, source.threads->pid), owner,
                   stack);
    uint32_t innermost = add_frames(roots, owner, stack);
    // A fiber's stack may be a block.
    array_push(&roots->registers,
               (struct register_value){.value = stack.frames[0].stack_addr, .region = innermost});
    if (skipped == 0)
        add_scratch_registers(roots, thread, innermost);
    thread_storage_add(source.storage, roots, thread, owner);
}

void thread_roots_add(struct root_map *roots, struct thread_roots_source source,
                      struct strings *texts) {
    array_each (thread, &source.threads->all) {
        char name[WIRE_NAME_BYTES + 1];
        proc_read_text(source.threads->pid, thread->tid, "comm", name, sizeof name);
        struct snapshot_root owner = {.kind = ROOT_STACK,
                                      .thread_name =
                                          strings_add_bytes(texts, name, strcspn(name, "\n")),
                                      .tid = (uint64_t)thread->tid};
        add_thread(roots, source, thread, owner);
    }
}
