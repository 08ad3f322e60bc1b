#include "analysis/replay/calls.h"

#include "trace/read/live_blocks.h"
#include "trace/read/note_reader.h"
#include "trace/read/span_operations.h"

enum {
    WANTED_COLUMNS = WANT_BIRTH | WANT_SIZE | WANT_ADDRESS | WANT_SITE | WANT_THREAD | WANT_FLAGS |
                     WANT_BIRTH_TIME | WANT_FREE_THREAD | WANT_DEATH_TIME
};

struct walk {
    const struct trace *trace;
    const struct call_visitor *visitor;
    ARRAY(struct block) inherited;
    struct map tags; // By birth, for the blocks that outlive their span.

    // Of the current span.
    struct span_operations operations;
    u32_array local_tags; // By row.
    uint64_t first_position;
    size_t visited_count;
};

static void walk_free(struct walk *walk) {
    array_free(&walk->inherited);
    map_free(&walk->tags);
    span_operations_free(&walk->operations);
    array_free(&walk->local_tags);
}

static bool is_of_malloc(const struct catalog *catalog, struct site_id site) {
    return catalog_heap(catalog, catalog_site(catalog, site)->heap)->flags & HEAP_IS_MALLOC;
}

static void visit_lasting_birth(struct walk *walk, const struct heap_call *call) {
    uint32_t tag = walk->visitor->on_birth(walk->visitor->context, call);
    if (tag)
        map_put(&walk->tags, call->birth, tag);
}

static void gather_inherited(void *context, const struct block *block) {
    struct walk *walk = context;
    if (is_of_malloc(&walk->trace->catalog, block->site))
        array_push(&walk->inherited, *block);
}

static int compare_births(const void *left, const void *right) {
    const struct block *a = left, *b = right;
    return compare_u64(a->birth, b->birth);
}

static bool visit_inherited(struct walk *walk, struct error *err) {
    const struct trace *trace = walk->trace;
    if (!live_blocks_each(trace, trace->positions.from, gather_inherited, walk, err))
        return false;
    array_sort(&walk->inherited, compare_births);
    array_each (block, &walk->inherited)
        visit_lasting_birth(walk, &(struct heap_call){.birth = block->birth,
                                                      .address = block->address,
                                                      .size = block->size,
                                                      .birth_ns = block->birth_ns,
                                                      .time_ns = trace->start_ns,
                                                      .site = block->site,
                                                      .thread = block->thread});
    array_free(&walk->inherited);
    return true;
}

static void visit_operation(struct walk *walk, struct operation operation) {
    const struct call_visitor *visitor = walk->visitor;
    const struct block_rows *rows = &walk->operations.tables[operation.table];
    size_t row = operation.row;
    if (!is_of_malloc(&walk->trace->catalog, block_rows_site(rows, row)))
        return;
    struct heap_call call = {.birth = block_rows_column(rows, BLOCK_BIRTH)[row],
                             .address = block_rows_column(rows, BLOCK_ADDRESS)[row],
                             .size = block_rows_column(rows, BLOCK_SIZE)[row],
                             .birth_ns = block_rows_column(rows, BLOCK_BIRTH_TIME)[row],
                             .site = block_rows_site(rows, row)};
    if (!operation.is_death) {
        call.time_ns = call.birth_ns;
        call.thread = block_rows_thread(rows, row);
        call.is_realloc = block_rows_column(rows, BLOCK_FLAGS)[row] & BLOCK_FROM_REALLOC;
        if (operation.table == SPAN_LOCAL)
            walk->local_tags.items[row] = visitor->on_birth(visitor->context, &call);
        else
            visit_lasting_birth(walk, &call);
        return;
    }
    call.time_ns = block_rows_death_ns(rows, row);
    call.thread.value = (uint32_t)block_rows_column(rows, BLOCK_FREE_THREAD)[row];
    call.is_realloc = span_operations_cause(&walk->operations, operation) == DEATH_BY_REALLOC;
    uint32_t tag;
    if (operation.table == SPAN_LOCAL) {
        tag = walk->local_tags.items[row];
    } else {
        tag = map_get(&walk->tags, call.birth);
        if (tag)
            map_remove(&walk->tags, call.birth);
    }
    visitor->on_death(visitor->context, &call, tag);
}

static void visit_operations_before(struct walk *walk, uint64_t position) {
    while (walk->visited_count < walk->operations.order.count &&
           walk->first_position + walk->visited_count < position)
        visit_operation(walk, walk->operations.order.items[walk->visited_count++]);
}

static bool visit_note(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct walk *walk = context;
    visit_operations_before(walk, note->position);
    walk->visitor->on_note(walk->visitor->context, note);
    return true;
}

static bool visit_span(struct walk *walk, size_t span, struct error *err) {
    const struct call_visitor *visitor = walk->visitor;
    if (!span_operations_load(&walk->operations, walk->trace, span, WANTED_COLUMNS, err))
        return false;
    array_extend(&walk->local_tags, walk->operations.tables[SPAN_LOCAL].count);
    walk->first_position = walk->trace->spans.items[span].positions.from;
    walk->visited_count = 0;
    if (!notes_each(walk->trace, NOTES_RANGES, span, span + 1, visit_note, walk, err))
        return false;
    visit_operations_before(walk, POSITION_UNBOUNDED);
    return !visitor->goes_on || visitor->goes_on(visitor->context, err);
}

bool calls_each(const struct trace *trace, const struct call_visitor *visitor, struct error *err) {
    CLEANUP(walk_free) struct walk walk = {.trace = trace, .visitor = visitor};
    if (!visit_inherited(&walk, err))
        return false;
    for (size_t span = 0; span < trace->spans.count; span++)
        if (!visit_span(&walk, span, err))
            return false;
    return true;
}
