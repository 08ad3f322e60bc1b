// Any changes to a sound heap of glibc's, through the walk. Random bytes would never pass for an
// arena, so the input is a list of changes to a small heap that has one of every structure. This
// process stands in for the program.
#include "support.h"

#include "record/linux/snapshot/walk/heap_walk.h"
#include "wire/linux/glibc_layout.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The pages, in order. The first two are a thread's heap, and so have to be aligned.
enum { HEAP_PAGE, VARIABLES_PAGE = 2, LOCALS_PAGE, BREAK_PAGE, MAPPED_PAGE, PAGE_COUNT = 7 };
enum { WORD_COUNT = PAGE_COUNT * PAGE_BYTES / sizeof(uint64_t), SOUND_BLOCKS = 4 };
enum { CACHE_CHUNK_BYTES = 0x290, FIRST_CACHE_BIN_OFFSET = 128, IS_IN_OTHER_ARENA = 4 };

// How a change makes a word's new value from its number.
enum { AS_NUMBER, AS_ADDRESS, AS_HIDDEN_LINK, AS_STEP, WAY_COUNT };

struct change {
    uint16_t word, way;
    int32_t number;
};

static uint64_t base;
static uint64_t sound_words[WORD_COUNT];
static struct process_memory memory;
static struct range_map variables, locals;

static uint64_t page(unsigned number) {
    return base + (uint64_t)number * PAGE_BYTES;
}

static void put(uint64_t address, uint64_t value) {
    *(uint64_t *)address = value;
}

// Returns where the next chunk goes.
static uint64_t put_chunk(uint64_t address, uint64_t size, uint64_t flags) {
    put(address + offsetof(struct glibc_chunk, size), size | flags);
    return address + size;
}

static void put_arena(uint64_t address, uint64_t top, uint64_t system_bytes, uint64_t next) {
    struct glibc_arena_body *body = (void *)(address + GLIBC_BODY_OFFSET_WITH_FAST_BINS);
    *body = (struct glibc_arena_body){
        .top = top, .next = next, .system_bytes = system_bytes, .most_system_bytes = system_bytes};
    for (struct glibc_bin *bin = body->bins; bin < body->bins + GLIBC_BINS; bin++)
        bin->first = bin->last = (uintptr_t)bin - sizeof(struct glibc_chunk);
}

// A cache, its one entry, a block, an entry of a fast bin, a free chunk and another block.
static uint64_t put_main_chunks(uint64_t arena) {
    const uint64_t used = GLIBC_CHUNK_PREVIOUS_IN_USE, header = sizeof(struct glibc_chunk);
    uint64_t cache = page(BREAK_PAGE), cached = put_chunk(cache, CACHE_CHUNK_BYTES, used);
    put(cache + header, 1);
    put(cache + header + FIRST_CACHE_BIN_OFFSET, cached + header);
    put(cached + header, glibc_reveal_link(cached + header, 0));
    put(page(LOCALS_PAGE), cache + header);
    put(page(LOCALS_PAGE) + sizeof(uint64_t), arena);
    uint64_t fast = put_chunk(put_chunk(cached, 32, used), 48, used);
    put(arena + GLIBC_FAST_BINS_OFFSET, fast);
    uint64_t after_free = put_chunk(put_chunk(fast, 32, used), 256, used);
    put(after_free, 256);
    return put_chunk(after_free, 64, 0);
}

static void make_sound_heap(void) {
    uint64_t main_arena = page(VARIABLES_PAGE), arena = base + GLIBC_LARGEST_HEAP_HEADER_BYTES;
    uint64_t top = put_main_chunks(main_arena), heap_bytes = page(VARIABLES_PAGE) - base;
    put_chunk(top, page(MAPPED_PAGE) - top, GLIBC_CHUNK_PREVIOUS_IN_USE);
    put_arena(main_arena, top, PAGE_BYTES, arena);

    *(struct glibc_heap_header *)base = (struct glibc_heap_header){
        .arena = arena, .used_bytes = heap_bytes, .accessible_bytes = heap_bytes};
    top = put_chunk(arena + GLIBC_ARENA_BYTES + sizeof(uint64_t), 96,
                    GLIBC_CHUNK_PREVIOUS_IN_USE | IS_IN_OTHER_ARENA);
    put_chunk(top, page(VARIABLES_PAGE) - top, GLIBC_CHUNK_PREVIOUS_IN_USE);
    put_arena(arena, top, heap_bytes, main_arena);

    uint64_t mapped_bytes = page(PAGE_COUNT) - page(MAPPED_PAGE);
    put_chunk(page(MAPPED_PAGE), mapped_bytes, GLIBC_CHUNK_IS_MAPPED);
    *(struct glibc_totals *)(main_arena + GLIBC_ARENA_BYTES) =
        (struct glibc_totals){.mapped_bytes = mapped_bytes,
                              .most_mapped_bytes = mapped_bytes,
                              .first_break = page(BREAK_PAGE)};
}

static void add_area(unsigned first_page, unsigned end_page, enum area_kind kind) {
    array_push(&memory.areas.all,
               (struct memory_area){.start = page(first_page),
                                    .end = page(end_page),
                                    .name = "",
                                    .is_anonymous = first_page != VARIABLES_PAGE,
                                    .kind = kind,
                                    .resident_bytes = page(end_page) - page(first_page),
                                    .has_written_pages = true});
}

// Returns how many blocks there are, or 0 if the heap is refused.
static size_t walk(void) {
    CLEANUP(walked_heap_free) struct walked_heap heap = {0};
    struct heap_walk_source source = {
        .memory = &memory, .libc_variables = &variables, .thread_locals = &locals};
    struct error err = {0};
    if (!heap_walk(&heap, source, &err)) {
        REQUIRE(*err.message && *err.hint);
        return 0;
    }
    uint64_t taken_to = base;
    array_each (block, &heap.blocks) {
        REQUIRE(block->address > taken_to && block->address < page(PAGE_COUNT));
        REQUIRE(block->size <= page(PAGE_COUNT) - block->address);
        taken_to = block->address + block->size;
    }
    return heap.blocks.count;
}

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    struct error err;
    void *room = mmap(NULL, (size_t)2 * GLIBC_LEAST_HEAP_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(room != MAP_FAILED && process_memory_open(&memory, getpid(), getpid(), &err));
    base = (uintptr_t)room + GLIBC_LEAST_HEAP_BYTES - (uintptr_t)room % GLIBC_LEAST_HEAP_BYTES;
    memory.areas.all.count = 0;
    add_area(HEAP_PAGE, VARIABLES_PAGE, AREA_PLAIN);
    add_area(VARIABLES_PAGE, BREAK_PAGE, AREA_PLAIN);
    add_area(BREAK_PAGE, MAPPED_PAGE, AREA_BREAK);
    add_area(MAPPED_PAGE, PAGE_COUNT, AREA_PLAIN);
    range_map_set(&variables, range_of(page(VARIABLES_PAGE), PAGE_BYTES, 0));
    range_map_set(&locals, range_of(page(LOCALS_PAGE), 64, 0));
    make_sound_heap();
    memcpy(sound_words, (void *)base, sizeof sound_words);
    REQUIRE(walk() == SOUND_BLOCKS);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint64_t *words = memcpy((void *)base, sound_words, sizeof sound_words);
    for (size_t at = 0; at + sizeof(struct change) <= size; at += sizeof(struct change)) {
        struct change change;
        memcpy(&change, data + at, sizeof change);
        uint64_t *word = &words[change.word % WORD_COUNT],
                 number = (uint64_t)(int64_t)change.number;
        uint64_t address = base + number % sizeof sound_words;
        const uint64_t values[WAY_COUNT] = {[AS_NUMBER] = number,
                                            [AS_ADDRESS] = address,
                                            [AS_HIDDEN_LINK] =
                                                glibc_reveal_link((uintptr_t)word, address),
                                            [AS_STEP] = *word + number};
        *word = values[change.way % WAY_COUNT];
    }
    walk();
    return 0;
}
