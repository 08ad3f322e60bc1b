#include "record/linux/snapshot/thread_roots.h"

#include "record/linux/snapshot/thread_storage.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

enum { RED_ZONE_BYTES = 128 };

static bool is_in_runtime(const struct address_space *space, const struct thread_frame *frame) {
    return address_space_module_at(space, frame->return_addr - 1).is_runtime;
}

static bool is_in_c_library(const struct address_space *space, const struct thread_frame *frame) {
    struct loaded_module module = address_space_module_at(space, frame->return_addr - 1);
    return module_is_c_library(space, &module);
}

// The runtime's only futexes are those on which it waits for the recorder, through syscall().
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
    size_t first = 0;
    while (waits_for_us(space, thread, frames) && first + 1 < frames->count &&
           frames->items[first + 1].stack_addr &&
           (is_in_runtime(space, &frames->items[first]) ||
            ((is_exiting || first == 0) && is_in_c_library(space, &frames->items[first]))))
        first++;
    return first;
}

// Below its stack pointer, a stack holds only what functions left behind.
static void add_home_stack(struct root_map *roots, struct range home, struct region whole,
                           const thread_frames *frames, size_t first, uint64_t red_zone_bytes) {
    uint64_t lowest = home.end;
    for (size_t i = first; i < frames->count; i++) {
        uint64_t address = frames->items[i].stack_addr;
        // A frame that a signal handler on another stack interrupted has a red zone too.
        if (address >= home.start && address < home.end)
            lowest = min_u64(lowest, address - (i == first ? red_zone_bytes : 0) -
                                         (i > first && lowest == home.end ? RED_ZONE_BYTES : 0));
    }
    lowest = lowest == home.end ? home.start : max_u64(lowest, home.start);
    range_map_clear(&roots->ranges, home.start, lowest);
    root_map_add(roots, lowest, home.end, whole);
}

// A pointer in a register is its outermost keeper's: the functions inside only save and restore it.
static uint32_t add_frames(struct root_map *roots, struct region region,
                           const thread_frames *frames, size_t first, uint64_t red_zone_bytes) {
    uint32_t place = 0;
    for (size_t i = frames->count; i-- > first;) {
        const struct thread_frame *frame = &frames->items[i];
        uint64_t start = frame->stack_addr, end = i + 1 < frames->count ? frame[1].stack_addr : 0;
        const struct memory_area *area = process_memory_area(roots->memory, start);
        region.return_addr = frame->return_addr;
        region.depth = (uint32_t)(frames->count - i);
        bool is_contiguous = area && start < end && end <= area->end;
        place = root_map_add(roots, start - (i == first ? red_zone_bytes : 0),
                             is_contiguous ? end : 0, region);
        for (size_t k = 0; k < KEPT_REGISTERS; k++) {
            uint64_t key = root_map_key(region.root.tid, frame->kept[k]);
            if (!map_get(&roots->keepers, key)) {
                map_put(&roots->keepers, key, region.depth);
                array_push(&roots->registers, (struct loose_pointer){frame->kept[k], place});
            }
        }
    }
    return place;
}

// No vector register survives a call, so in a system call they hold only left-overs.
static void add_scratch_registers(struct root_map *roots, const struct stopped_thread *thread,
                                  uint32_t region) {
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
            array_push(&roots->registers, (struct loose_pointer){*word, region});
}

void thread_roots_add(struct root_map *roots, const struct stopped_threads *threads,
                      struct Dwfl *stacks, pid_t exiting_tid, struct strings *texts) {
    CLEANUP(thread_storage_free) struct thread_storage storage = {0};
    CLEANUP(array_cleanup) thread_frames frames = {0};
    thread_storage_survey(&storage, roots, threads);
    array_each (thread, &threads->all) {
        char name[WIRE_NAME_BYTES + 1];
        proc_read_text(threads->pid, thread->tid, "comm", name, sizeof name);
        struct region whole = {{ROOT_STACK,
                                .thread_name = strings_add_bytes(texts, name, strcspn(name, "\n")),
                                .tid = (uint64_t)thread->tid}};
        thread_stacks_unwind(stacks, thread, &frames);
        size_t first = frames_to_skip(roots->space, thread, &frames, thread->tid == exiting_tid);
        uint64_t red_zone_bytes = stopped_thread_is_in_system_call(thread) ? 0 : RED_ZONE_BYTES;
        add_home_stack(roots, thread_storage_stack(roots->memory, thread, threads->pid), whole,
                       &frames, first, red_zone_bytes);
        uint32_t innermost = add_frames(roots, whole, &frames, first, red_zone_bytes);
        // A fiber's stack may be a block.
        array_push(&roots->registers,
                   (struct loose_pointer){frames.items[first].stack_addr, innermost});
        if (first == 0)
            add_scratch_registers(roots, thread, innermost);
        thread_storage_add(&storage, roots, thread, whole.root);
    }
}
