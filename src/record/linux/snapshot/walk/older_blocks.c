#include "record/linux/snapshot/walk/older_blocks.h"

#include "base/text/units.h"
#include "record/linux/snapshot/process/found_modules.h"
#include "record/linux/snapshot/process/module_headers.h"
#include "record/linux/snapshot/roots/glibc_heap.h"

enum { LEAST_TELLING_BYTES = 4 << 20 };

static const char WALKED[] =
    "the blocks that are older than the recording were found by walking glibc's heap, so they have "
    "usable sizes and no stacks, count as made at that snapshot, and lack any earlier peak; for "
    "all that, start the program with `memtrace record -- PROGRAM`";
static const char DOUBTFUL_MAPPINGS[] =
    "the large blocks that a walk of the heap found do not add up to glibc's own count, so some may "
    "be missing or false; another snapshot may get them right";
static const char NEWER_GLIBC[] =
    "this glibc is newer than memtrace, so a walk of its heap may count free blocks as live; a "
    "newer memtrace may know it";
static const char OLDER_IN_OTHER_HEAPS[] =
    "only malloc's older blocks can be found, so the memory of the other heaps counts as roots and "
    "may hide leaks; start the program with `memtrace record -- PROGRAM`";

// A module that has one of these functions, and also malloc, is that allocator.
static const struct {
    const char *function, *allocator;
} OTHER_ALLOCATORS[] = {{.function = "mallctl", .allocator = "jemalloc"},
                        {.function = "tc_malloc", .allocator = "tcmalloc"},
                        {.function = "TCMallocInternalMalloc", .allocator = "tcmalloc"},
                        {.function = "mi_malloc", .allocator = "mimalloc"},
                        {.function = "_dl_debug_addr", .allocator = "musl's"}};

static bool refuse_allocator(struct error *err) {
    error_add_context(err, "its blocks cannot be found, since only glibc's heap can be walked");
    return error_add_hint(err, "start the program with `memtrace record -- PROGRAM`, and take the "
                               "snapshot then");
}

static bool check_allocator(const struct target *target, struct error *err) {
    for (size_t i = 0; i < COUNT_OF(OTHER_ALLOCATORS); i++) {
        const struct target_module *module = target_definer(target, OTHER_ALLOCATORS[i].function);
        if (target_symbol_in(target, module, "malloc")) {
            error_set(err, "its malloc is %s", OTHER_ALLOCATORS[i].allocator);
            return refuse_allocator(err);
        }
    }
    return true;
}

// In a static program, libc is a part of the executable, and exports nothing.
static uint64_t libc_symbol(const struct older_blocks *older, const char *name) {
    const struct target_module *libc = target_c_library(&older->target);
    return libc ? target_symbol_in(&older->target, libc, name)
                : thread_stacks_find_symbol(older->stacks, older->executable_addr, name);
}

static const struct target_module *libc_module(const struct older_blocks *older) {
    const struct target_module *libc = target_c_library(&older->target);
    return libc ? libc : target_module_at(&older->target, older->executable_addr);
}

bool older_blocks_open(struct older_blocks *older, struct address_space *space,
                       const struct stopped_threads *threads, struct Dwfl *stacks,
                       struct error *err) {
    if (!target_open(&older->target, threads->pid, threads->all.items[0].tid, err) ||
        !check_allocator(&older->target, err))
        return false;
    if (!space->loaded.count)
        found_modules_load(space, &older->target);
    older->stacks = stacks;
    older->executable_addr = found_modules_executable_addr(&older->target);
    uint64_t first = libc_symbol(older, GLIBC_FIRST_FUNCTION);
    uint64_t last = libc_symbol(older, GLIBC_LAST_FUNCTION);
    if (first && last)
        older->allocator_code =
            (struct range){.start = min_u64(first, last) - GLIBC_CODE_BEFORE_FUNCTIONS_BYTES,
                           .end = max_u64(first, last) + GLIBC_CODE_AFTER_FUNCTIONS_BYTES};
    return true;
}

void older_blocks_close(struct older_blocks *older) {
    target_close(&older->target);
    walked_heap_free(&older->heap);
}

// The range of code takes in some of libc's other functions too, among them those that wait and
// those that start a thread. But the allocator waits only before it changes anything, and it is
// never more than a few calls away from the innermost frame.
bool older_blocks_is_in_allocator(const struct older_blocks *older,
                                  const struct stopped_thread *thread,
                                  const thread_frames *frames) {
    const struct target_module *libc = libc_module(older);
    if (stopped_thread_is_blocked(thread))
        return false;
    // The outermost two frames of a thread are those that started it.
    size_t count = frames->count > 2 ? frames->count - 2 : 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = frames->items[i].return_addr - 1;
        if (address >= older->allocator_code.start && address < older->allocator_code.end)
            return true;
        if (target_module_at(&older->target, address) != libc)
            break;
    }
    return false;
}

static void add_variables(struct range_map *variables, const struct process_memory *memory,
                          const struct target_module *module) {
    struct module_headers headers;
    module_headers_read(&headers, memory, &(struct loaded_module){.start_addr = module->start});
    // The allocator's variables all have initial values.
    array_each (header, &headers)
        if (header->p_type == PT_LOAD && header->p_flags & PF_W && header->p_filesz)
            range_map_set(variables, range_of(module->bias + header->p_vaddr, header->p_filesz, 0));
}

// At most this much lies between a thread's descriptor and any module's variables before it.
static uint64_t thread_locals_bytes(const struct older_blocks *older,
                                    const struct process_memory *memory) {
    uint64_t total = 0;
    array_each (module, &older->target.modules) {
        struct module_headers headers;
        module_headers_read(&headers, memory, &(struct loaded_module){.start_addr = module->start});
        array_each (header, &headers)
            if (header->p_type == PT_TLS)
                total = add_saturating(total, header->p_memsz + header->p_align);
    }
    return total;
}

static void add_thread_locals(struct range_map *locals, const struct process_memory *memory,
                              const struct stopped_threads *threads, uint64_t size_bytes) {
    array_each (thread, &threads->all) {
        uint64_t descriptor = thread->registers.fs_base;
        const struct memory_area *area = process_memory_area(memory, descriptor - 1);
        if (area)
            range_map_set(
                locals,
                (struct range){.start = descriptor - min_u64(size_bytes, descriptor - area->start),
                               .end = descriptor});
    }
}

static int compare_to_block(const void *address, const void *element) {
    const struct walked_block *block = element;
    uint64_t wanted = *(const uint64_t *)address;
    return wanted < block->address ? -1 : wanted - block->address >= block->size;
}

// An allocator that is linked in may have any name, and may leave a few calls to glibc's.
static bool has_recorded_blocks(const struct walked_heap *heap, const struct builder *builder) {
    size_t count = 0, found = 0;
    array_each (block, &builder->live.blocks) {
        if (!block_is_from_malloc(builder->catalog, block))
            continue;
        uint64_t address = block->address;
        count++;
        found += heap->blocks.count && bsearch(&address, heap->blocks.items, heap->blocks.count,
                                               sizeof *heap->blocks.items, compare_to_block);
    }
    return 2 * found >= count;
}

bool older_blocks_find(struct older_blocks *older, const struct address_space *space,
                       const struct process_memory *memory, const struct stopped_threads *threads,
                       struct error *err) {
    CLEANUP(range_map_free) struct range_map variables = {0};
    CLEANUP(range_map_free) struct range_map locals = {0};
    const struct target_module *libc = libc_module(older);
    if (libc)
        add_variables(&variables, memory, libc);
    add_thread_locals(&locals, memory, threads, thread_locals_bytes(older, memory));
    struct heap_walk_source source = {
        .memory = memory, .libc_variables = &variables, .thread_locals = &locals};
    if (!heap_walk(&older->heap, source, err))
        return false;
    if (older->heap.system_bytes && has_recorded_blocks(&older->heap, space->builder))
        return true;
    error_set(err, "it has another allocator, or has made no block yet");
    return refuse_allocator(err);
}

// An interpreter, a garbage collector or an allocator with a prefix maps memory for itself.
static void note_other_memory(const struct older_blocks *older, struct builder *builder,
                              const struct process_memory *memory) {
    uint64_t resident_bytes = 0, heap_bytes = older->heap.system_bytes;
    array_each (area, &memory->areas.all)
        if (area->is_anonymous && (area->kind == AREA_PLAIN || area->kind == AREA_BREAK))
            resident_bytes += area->resident_bytes;
    if (resident_bytes < 2 * heap_bytes + LEAST_TELLING_BYTES)
        return;
    CLEANUP(memory_cleanup)
    char *text =
        memory_format("at least %s of the process's memory is not in glibc's heap, and any "
                      "older blocks of another allocator there are missing; to have "
                      "them, start the program with `memtrace record -- PROGRAM`",
                      format_size(resident_bytes - heap_bytes).text);
    builder_add_lack(builder, LACK_ALLOCATOR, text);
}

static bool has_other_heaps(const struct catalog *catalog) {
    for_each_id (struct heap_id, heap, &catalog->heaps)
        if (id_is_set(heap) &&
            !(catalog_heap(catalog, heap)->flags & (HEAP_IS_MALLOC | HEAP_IS_OFFSETS)))
            return true;
    return false;
}

void older_blocks_add(const struct older_blocks *older, struct interpreter *interpreter,
                      const struct process_memory *memory) {
    struct tracker *tracker = &interpreter->intake.tracker;
    struct builder *builder = tracker->builder;
    array_each (block, &older->heap.blocks)
        tracker_adopt(tracker, interpreter->malloc_heap, block->address, block->size);
    builder_add_lack(builder, LACK_LATE_START, WALKED);
    note_other_memory(older, builder, memory);
    if (older->heap.has_doubtful_mappings)
        builder_add_lack(builder, LACK_INEXACT_SNAPSHOT, DOUBTFUL_MAPPINGS);
    if (target_has_version(&older->target, target_c_library(&older->target),
                           GLIBC_FIRST_UNKNOWN_VERSION))
        builder_add_lack(builder, LACK_INEXACT_SNAPSHOT, NEWER_GLIBC);
    if (has_other_heaps(builder->catalog))
        builder_add_lack(builder, LACK_INEXACT_SNAPSHOT, OLDER_IN_OTHER_HEAPS);
}

static uint32_t member_offset(const struct older_blocks *older, uint64_t description_addr) {
    struct glibc_member_description member;
    process_memory_read(&older->target.memory, description_addr, &member, sizeof member);
    return member.offset;
}

void older_blocks_amend_hints(const struct older_blocks *older, struct hints *hints) {
    hints->executable_addr = older->executable_addr;
    hints->main_arena_addr = older->heap.main_arena_addr;
    hints->is_walked = true;
    range_map_each (range, &older->heap.memory)
        range_map_join(&hints->walked_memory, *range);
    // Which of Python's objects have leaked follows from the pointers of all the others.
    hints->python = (struct python_hints){0};
    uint64_t size_addr = libc_symbol(older, GLIBC_DESCRIPTOR_SIZE_SYMBOL);
    uint64_t tid_addr = libc_symbol(older, GLIBC_DESCRIPTOR_TID_SYMBOL);
    uint64_t state_addr = libc_symbol(older, GLIBC_DESCRIPTOR_STATE_SYMBOL);
    if (!size_addr || !tid_addr || !state_addr)
        return;
    process_memory_read(&older->target.memory, size_addr, &hints->descriptor.size_bytes,
                        sizeof hints->descriptor.size_bytes);
    hints->descriptor.tid_offset = member_offset(older, tid_addr);
    hints->descriptor.state_offset = member_offset(older, state_addr);
}
