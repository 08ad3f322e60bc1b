// A trace's snapshot as a source of objects, each with the call that allocated it.
#include "analysis/objects/snapshot/heap_graph.h"
#include "analysis/select/scan.h"
#include "base/text/units.h"
#include "cli/graph_source.h"
#include "cli/query_on.h"
#include "cli/text/blocks.h"
#include "engine/json/answers.h"

// It outlives the query that found the snapshot, so it has a trace and names of its own.
struct trace_source {
    struct query query;
    struct strings hidden;
    struct heap_graph heap;
    const struct snapshot_entry *entry;
    const char *time;
};

static void close_source(void *context) {
    struct trace_source *source = context;
    heap_graph_free(&source->heap);
    namer_free(&source->query.namer);
    trace_close(source->query.trace);
    strings_free(&source->hidden);
}

static bool keep_block(void *block, const struct block_rows *rows, const u32_array *selected,
                       struct error *err) {
    (void)err;
    array_each (row, selected)
        *(struct block *)block = block_rows_block(rows, *row);
    return true;
}

// Its site is known even if the rest cannot be read.
static struct block block_of(const struct trace_source *source, uint32_t object) {
    struct block block = {.site = source->heap.sites.items[object]};
    struct selection alone = selection_live_at(selection_of_all(), source->entry->position);
    alone.born.from = source->heap.births.items[object];
    alone.born.to = alone.born.from + 1;
    scan_blocks(source->query.trace, &alone, WANT_BLOCK, keep_block, &block, &(struct error){0});
    return block;
}

static void add_json(void *context, struct json_writer *json, uint32_t object) {
    struct trace_source *source = context;
    struct namer *namer = &source->query.namer;
    const struct catalog *catalog = &source->query.trace->catalog;
    struct block block = block_of(source, object);
    struct site site = *catalog_site(catalog, block.site);
    json_string(json, "heap", catalog_text(catalog, catalog_heap(catalog, site.heap)->name));
    json_seconds(json, "time", block.birth_ns);
    json_string(json, "thread", namer_text(namer, namer_thread(namer, block.thread)));
    json_stack(json, "stack", namer, site.stack);
}

static void print_text(void *context, uint32_t object) {
    struct trace_source *source = context;
    struct block block = block_of(source, object);
    text_print_event(&source->query, "allocated", block.birth_ns, block.thread,
                     catalog_site(&source->query.trace->catalog, block.site)->stack);
}

static bool load(struct query *query, void *context, struct error *err) {
    struct trace_source *source = context;
    close_source(source);
    *source = (struct trace_source){{source->query.arguments}, .time = source->time};
    struct trace *trace = source->query.trace = trace_open_fd(
        query->trace->fd, query->trace->path,
        query->trace->chunks.state == FILE_DAMAGED ? TRACE_CHECK_ALL : TRACE_CHECK_AS_READ, err);
    if (!trace)
        return false;
    struct frame_names *names = &source->query.namer.names;
    array_each (pattern, &query->namer.names.hiding.patterns)
        strings_add(&source->hidden, *pattern);
    names->catalog = &trace->catalog;
    names->hiding =
        (struct hiding){{(const char **)source->hidden.texts.items, source->hidden.texts.count},
                        query->namer.names.hiding.shows_noise};
    struct moment at;
    return moment_parse(trace, source->time, NULL, &at, err) &&
           (source->entry = snapshot_before(trace, at, err)) &&
           heap_graph_load(&source->heap, trace, source->entry, &source->query.namer, err);
}

static void destroy(void *context) {
    close_source(context);
    free(context);
}

bool graph_source_open_trace(struct graph_source *source, const struct arguments *arguments,
                             const char *time, struct error *err) {
    struct trace_source *own = memory_zeroed(1, sizeof *own);
    own->query.arguments = arguments;
    own->time = time ? time : "end";
    *source = (struct graph_source){
        .context = own, .add_json = add_json, .print_text = print_text, .close = destroy};
    if (!query_run_on(arguments, (struct query_on){arguments->operands.items[0], load, own}, err))
        return false;
    source->title = memory_format("the snapshot at %s", format_seconds(own->entry->time_ns).text);
    source->graph = own->heap.graph;
    own->heap.graph = (struct graph){0};
    map_free(&own->heap.objects);
    return true;
}
