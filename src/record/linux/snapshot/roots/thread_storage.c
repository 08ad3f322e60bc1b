#include "record/linux/snapshot/roots/thread_storage.h"

#include "record/linux/snapshot/process/module_headers.h"
#include "record/linux/snapshot/roots/musl_memory.h"
#include "symbols/symbol_file.h"

#include <string.h>

enum { SEARCHED_WORDS = 288, MOST_ABOVE_DESCRIPTOR = 1 << 20 };

void thread_storage_free(struct thread_storage *storage) {
    array_free(&storage->modules);
}

// A descriptor has its stack's address and then its size. Their place differs between releases,
// and glibc does not tell it, but no other two words there give a range that just holds the
// descriptor itself. The first thread's has no such words.
static struct range find_stack(const struct process_memory *memory, uint64_t descriptor) {
    uint64_t words[SEARCHED_WORDS];
    process_memory_read(memory, descriptor, words, sizeof words);
    size_t first = GLIBC_OLD_TID_OFFSET / sizeof *words;
    for (size_t i = first; i + 1 < COUNT_OF(words); i++) {
        uint64_t start = words[i], size = words[i + 1];
        if (start >= PAGE_BYTES && start < descriptor && size < start &&
            start + size > descriptor && start + size - descriptor < MOST_ABOVE_DESCRIPTOR)
            return (struct range){.start = start, .end = start + size};
    }
    return (struct range){0};
}

struct range thread_storage_stack(const struct process_memory *memory,
                                  const struct stopped_thread *thread, pid_t pid) {
    struct musl_descriptor musls;
    // A forked child's first thread has the stack of the thread that forked.
    struct range stack =
        musl_read_descriptor(memory, thread->registers.fs_base, &musls)
            ? (struct range){.start = musls.stack_top - musls.stack_bytes, .end = musls.stack_top}
            : find_stack(memory, thread->registers.fs_base);
    if (stack.end || thread->tid != pid)
        return stack;
    array_each (area, &memory->areas.all)
        if (area->kind == AREA_MAIN_STACK)
            return (struct range){.start = area->start, .end = area->end};
    return stack;
}

bool thread_storage_is_musls(const struct process_memory *memory,
                             const struct stopped_threads *threads) {
    struct musl_descriptor descriptor;
    array_each (thread, &threads->all)
        if (musl_read_descriptor(memory, thread->registers.fs_base, &descriptor))
            return descriptor.tid == proc_inner_thread_id(threads->pid, thread->tid);
    return false;
}

static uint32_t read_member(const struct process_memory *memory, uint64_t descriptor,
                            uint32_t offset) {
    uint32_t value;
    process_memory_read(memory, descriptor + offset, &value, sizeof value);
    return value;
}

static bool is_descriptor(struct glibc_descriptor_head head, uint64_t address) {
    return head.self == address && head.self_again == address;
}

// A thread that a program makes with clone() has no descriptor of its own, and tells nothing.
static bool threads_fit_layout(struct glibc_descriptor_layout layout,
                               const struct process_memory *memory,
                               const struct stopped_threads *threads) {
    bool has_seen_one = false;
    array_each (thread, &threads->all) {
        uint64_t descriptor = thread->registers.fs_base;
        struct glibc_descriptor_head head;
        process_memory_read(memory, descriptor, &head, sizeof head);
        if (!is_descriptor(head, descriptor))
            continue;
        uint32_t tid = read_member(memory, descriptor, layout.tid_offset);
        // Before 2.34, the first thread's stays 0 in a program without libpthread.
        if (tid != proc_inner_thread_id(threads->pid, thread->tid) && tid != 0)
            continue;
        uint32_t state = read_member(memory, descriptor, layout.state_offset);
        if (state & ~(uint32_t)GLIBC_THREAD_STATE_BITS ||
            !thread_storage_stack(memory, thread, threads->pid).end)
            return false;
        has_seen_one = true;
    }
    return has_seen_one;
}

static void find_descriptors(void *found, uint64_t address, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i += GLIBC_DESCRIPTOR_ALIGNMENT / sizeof *words) {
        struct glibc_descriptor_head head;
        memcpy(&head, words + i, sizeof head);
        if (is_descriptor(head, address + i * sizeof *words))
            array_push((u64_array *)found, head.self);
    }
}

// Until the thread is joined, its descriptor holds its result. After that only the dtv counts,
// which glibc keeps for the next thread on this stack.
static void leave_out_ended(const struct thread_storage *storage, struct root_map *roots,
                            uint64_t descriptor) {
    struct range stack = find_stack(roots->memory, descriptor);
    if (!stack.end)
        return;
    uint32_t state = read_member(roots->memory, descriptor, storage->layout.state_offset);
    uint64_t size_bytes = state & GLIBC_THREAD_IS_RELEASED ? sizeof(struct glibc_descriptor_head)
                                                           : storage->layout.size_bytes;
    range_map_clear(&roots->ranges, stack.start, stack.end);
    root_map_add(roots, descriptor, descriptor + size_bytes,
                 (struct root_region){.root = {.kind = ROOT_THREAD_LOCAL}});
}

static void leave_out_ended_threads(const struct thread_storage *storage, struct root_map *roots,
                                    const struct stopped_threads *threads) {
    CLEANUP(map_free) struct map living = {0};
    CLEANUP(array_cleanup) u64_array descriptors = {0};
    array_each (thread, &threads->all)
        map_put(&living, thread->registers.fs_base, 1);
    range_map_each (range, &roots->unexplained)
        process_memory_each(roots->memory, range->start, range->end, find_descriptors,
                            &descriptors);
    array_each (descriptor, &descriptors)
        if (!map_get(&living, *descriptor))
            leave_out_ended(storage, roots, *descriptor);
}

static uint64_t size_of_locals(const struct process_memory *memory,
                               const struct loaded_module *module) {
    struct module_headers headers;
    module_headers_read(&headers, memory, module);
    array_each (header, &headers)
        if (header->p_type == PT_TLS)
            return header->p_memsz;
    return 0;
}

void thread_storage_survey(struct thread_storage *storage, struct root_map *roots,
                           const struct stopped_threads *threads) {
    array_each (module, &roots->space->loaded) {
        struct module_locals locals = {.module = module->module,
                                       .size_bytes = size_of_locals(roots->memory, module)};
        if (locals.size_bytes)
            array_push(&storage->modules, locals);
    }
    storage->is_recognised =
        storage->is_musls || threads_fit_layout(storage->layout, roots->memory, threads);
    if (storage->is_recognised && !storage->is_musls)
        leave_out_ended_threads(storage, roots, threads);
}

void thread_storage_add(const struct thread_storage *storage, struct root_map *roots,
                        const struct stopped_thread *thread, struct snapshot_root owner) {
    const struct process_memory *memory = roots->memory;
    uint64_t descriptor = thread->registers.fs_base;
    const struct memory_area *area = process_memory_area(memory, descriptor);
    if (!area)
        return;
    owner.kind = ROOT_THREAD_LOCAL;
    uint64_t size_bytes =
        storage->is_musls ? sizeof(struct musl_descriptor) : storage->layout.size_bytes;
    root_map_add(roots, descriptor, min_u64(descriptor + size_bytes, area->end),
                 (struct root_region){.root = owner});

    uint64_t dtv =
        process_memory_word(memory, descriptor + offsetof(struct glibc_descriptor_head, dtv));
    uint64_t entry_bytes = storage->is_musls ? sizeof(uint64_t) : GLIBC_DTV_ENTRY_BYTES;
    uint64_t entry_count = process_memory_word(memory, storage->is_musls ? dtv : dtv - entry_bytes);
    for (size_t i = 0; i < min_u64(storage->modules.count, entry_count); i++) {
        struct module_locals locals = storage->modules.items[i];
        uint64_t start = process_memory_word(memory, dtv + (i + 1) * entry_bytes);
        // Those of a later module are a block, which the dtv points to.
        if (start >= area->start && start < descriptor && locals.size_bytes <= descriptor - start)
            root_map_add(roots, start, start + locals.size_bytes,
                         (struct root_region){.root = owner,
                                              .module = locals.module,
                                              .bias = start - SYMBOL_THREAD_LOCALS});
    }
}
