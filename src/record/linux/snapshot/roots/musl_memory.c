#include "record/linux/snapshot/roots/musl_memory.h"

#include <string.h>

struct search {
    struct range_map *dead;
    const struct process_memory *memory;
};

// The living threads are a ring, which a thread leaves as it ends.
bool musl_read_descriptor(const struct process_memory *memory, uint64_t thread_pointer,
                          struct musl_descriptor *descriptor) {
    process_memory_read(memory, thread_pointer, descriptor, sizeof *descriptor);
    uint64_t link_back = descriptor->next + offsetof(struct musl_descriptor, previous);
    return thread_pointer && descriptor->self == thread_pointer &&
           process_memory_word(memory, link_back) == thread_pointer;
}

static void add(const struct search *search, uint64_t start, uint64_t size_bytes) {
    if (size_bytes && process_memory_area(search->memory, start) &&
        process_memory_area(search->memory, start + size_bytes - 1))
        range_map_join(search->dead, (struct range){.start = start, .end = start + size_bytes});
}

// 0 for a group that is a slot of another.
static uint64_t group_bytes(struct musl_group_record record) {
    uint64_t mapped_pages = record.shape >> MUSL_MAPPED_PAGES_SHIFT;
    if (mapped_pages || record.shape & MUSL_GROUP_IS_FREEABLE)
        return mapped_pages * PAGE_BYTES;
    return musl_donated_group_bytes(record.shape >> MUSL_SIZE_CLASS_SHIFT & MUSL_SIZE_CLASS_MASK);
}

static void take_records(const struct search *search, uint64_t page_addr, const uint64_t *words) {
    struct musl_record_page page;
    if (words[offsetof(struct musl_record_page, record_count) / sizeof *words] != MUSL_PAGE_RECORDS)
        return;
    memcpy(&page, words, sizeof page);
    for (size_t i = 0; i < MUSL_PAGE_RECORDS; i++) {
        struct musl_group_record record = page.records[i];
        uint64_t record_addr =
            page_addr + offsetof(struct musl_record_page, records) + i * sizeof record;
        if (!record.group || process_memory_word(search->memory, record.group) != record_addr)
            continue;
        add(search, record.group, group_bytes(record));
        add(search, page_addr, PAGE_BYTES);
    }
}

// Its descriptor stays a root, since that holds the thread's result.
static void take_ended_thread(const struct search *search, uint64_t address) {
    struct musl_descriptor thread;
    process_memory_read(search->memory, address, &thread, sizeof thread);
    uint64_t stack_addr = thread.stack_top - thread.stack_bytes;
    if (!thread.tid && thread.mapping && address - thread.mapping < thread.mapping_bytes &&
        stack_addr >= thread.mapping && stack_addr < thread.stack_top && thread.stack_top < address)
        add(search, stack_addr, address - stack_addr);
}

static void search_pages(void *search, uint64_t address, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t word_addr = address + i * sizeof *words;
        if (word_addr % PAGE_BYTES == 0)
            take_records(search, word_addr, words + i);
        if (words[i] == word_addr)
            take_ended_thread(search, word_addr);
    }
}

void musl_find_dead_memory(struct range_map *dead, const struct process_memory *memory) {
    struct search search = {.dead = dead, .memory = memory};
    array_each (area, &memory->areas.all)
        if (area->has_written_pages && (area->is_anonymous || area->kind == AREA_BREAK))
            process_memory_each(memory, area->start, area->end, search_pages, &search);
}
