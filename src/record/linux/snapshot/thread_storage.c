#include "record/linux/snapshot/thread_storage.h"

#include "symbols/symbol_file.h"

#include <elf.h>
#include <string.h>

enum { DESCRIPTOR_BYTES = 2304, DESCRIPTOR_ALIGNMENT = 64, TID_OFFSET = 0x2d0, JOINED_TID = -1 };
enum { MOST_ABOVE_DESCRIPTOR = 1 << 20, MOST_HEADERS = 64, TABLE_ENTRY_BYTES = 16 };

void thread_storage_free(struct thread_storage *storage) {
    array_free(&storage->modules);
}

// Its place in the descriptor differs between releases, but nothing else there looks like it.
static struct range find_stack(const struct process_memory *memory, uint64_t pointer) {
    uint64_t words[DESCRIPTOR_BYTES / sizeof(uint64_t)];
    process_memory_read(memory, pointer, words, sizeof words);
    for (size_t i = TID_OFFSET / sizeof *words; i + 1 < COUNT_OF(words); i++) {
        struct range stack = range_of(words[i], words[i + 1], 0);
        if (stack.start >= PAGE_BYTES && stack.start < pointer && words[i + 1] < words[i] &&
            stack.end - pointer < MOST_ABOVE_DESCRIPTOR)
            return stack;
    }
    return (struct range){0};
}

struct range thread_storage_stack(const struct process_memory *memory,
                                  const struct stopped_thread *thread, pid_t pid) {
    array_each (area, &memory->areas)
        if (thread->tid == pid && area->kind == AREA_MAIN_STACK)
            return (struct range){area->start, area->end};
    return find_stack(memory, thread->registers.fs_base);
}

static void find_descriptors(void *found, uint64_t address, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i += DESCRIPTOR_ALIGNMENT / sizeof *words)
        if (words[i] == address + i * sizeof *words && words[i + 2] == words[i])
            array_push((u64_array *)found, words[i]);
}

// Until it is joined, the descriptor holds the thread's result. After that only its table counts.
static void leave_out_ended(struct root_map *roots, uint64_t pointer) {
    struct range stack = find_stack(roots->memory, pointer);
    bool is_joined =
        (int32_t)process_memory_word(roots->memory, pointer + TID_OFFSET) == JOINED_TID;
    if (stack.start == stack.end)
        return;
    range_map_clear(&roots->ranges, stack.start, stack.end);
    root_map_add(roots, pointer, pointer + (is_joined ? 2 * sizeof pointer : DESCRIPTOR_BYTES),
                 (struct region){{ROOT_THREAD_LOCAL}});
}

static uint64_t size_of_locals(const struct process_memory *memory,
                               const struct loaded_module *module) {
    Elf64_Ehdr file;
    Elf64_Phdr headers[MOST_HEADERS];
    uint64_t start = module->start_addr - module->start_addr % PAGE_BYTES;
    process_memory_read(memory, start, &file, sizeof file);
    size_t count =
        memcmp(file.e_ident, ELFMAG, SELFMAG) == 0 ? min_u64(file.e_phnum, MOST_HEADERS) : 0;
    process_memory_read(memory, start + file.e_phoff, headers, count * sizeof *headers);
    for (size_t i = 0; i < count; i++)
        if (headers[i].p_type == PT_TLS)
            return headers[i].p_memsz;
    return 0;
}

void thread_storage_survey(struct thread_storage *storage, struct root_map *roots,
                           const struct stopped_threads *threads) {
    array_each (module, &roots->space->loaded) {
        uint64_t size_bytes = size_of_locals(roots->memory, module);
        if (size_bytes)
            array_push(&storage->modules, (struct module_locals){module->module, size_bytes});
    }
    CLEANUP(map_free) struct map living = {0};
    CLEANUP(array_cleanup) u64_array descriptors = {0};
    array_each (thread, &threads->all)
        map_put(&living, thread->registers.fs_base, 1);
    range_map_each (range, &roots->ranges)
        if (roots->regions.items[range->tag].is_unexplained)
            process_memory_each(roots->memory, range->start, range->end, find_descriptors,
                                &descriptors);
    array_each (pointer, &descriptors)
        if (!map_get(&living, *pointer))
            leave_out_ended(roots, *pointer);
}

void thread_storage_add(const struct thread_storage *storage, struct root_map *roots,
                        const struct stopped_thread *thread, struct snapshot_root owner) {
    const struct process_memory *memory = roots->memory;
    uint64_t pointer = thread->registers.fs_base;
    const struct memory_area *area = process_memory_area(memory, pointer);
    if (!area)
        return;
    owner.kind = ROOT_THREAD_LOCAL;
    root_map_add(roots, pointer, min_u64(pointer + DESCRIPTOR_BYTES, area->end),
                 (struct region){owner});
    uint64_t table = process_memory_word(memory, pointer + sizeof pointer);
    uint64_t entries = process_memory_word(memory, table - TABLE_ENTRY_BYTES);
    for (size_t i = 0; i < min_u64(storage->modules.count, entries); i++) {
        struct module_locals locals = storage->modules.items[i];
        uint64_t start = process_memory_word(memory, table + (i + 1) * TABLE_ENTRY_BYTES);
        // Those of a later module are a block, which the table points to.
        if (start >= area->start && start < pointer && locals.size_bytes <= pointer - start)
            root_map_add(roots, start, start + locals.size_bytes,
                         (struct region){owner, .module = locals.module,
                                         .bias = start - SYMBOL_THREAD_LOCALS});
    }
}
