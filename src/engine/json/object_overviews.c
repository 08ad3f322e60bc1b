// A whole graph at once: its trees, its totals and its map.
#include "engine/json/objects.h"

#include "analysis/objects/graph/layout.h"
#include "analysis/objects/graph/totals.h"
#include "analysis/objects/micropython/areas.h"
#include "analysis/objects/micropython/words.h"
#include "engine/json/splitters.h"

// What malloc() aligns to.
enum { SNAPSHOT_CELL_BYTES = 16 };

void json_graph_tree(struct json_writer *json, const char *key, const struct graph_tree *tree,
                     struct graph_tree_options options) {
    void (*number)(struct json_writer *, const char *, uint64_t) =
        tree->is_signed ? json_signed : json_unsigned;
    CLEANUP(array_cleanup) graph_tree_lines lines = graph_tree_list(tree, options);
    array_each (line, &lines) {
        json_begin_object(json, line->depth ? NULL : key);
        json_string(json, "name", line->name);
        if (line->type)
            json_string(json, "type", line->type);
        number(json, "bytes", line->total.bytes);
        number(json, "count", line->total.count);
        number(json, "self", line->self_bytes);
        number(json, "objects", line->objects);
        if (line->address)
            json_address(json, "address", line->address);
        if (line->block_id)
            json_unsigned(json, "id", line->block_id);
        if (line->is_cut)
            json_bool(json, "more", true);
        json_begin_array(json, "children");
        uint32_t next_depth = line == array_last(&lines) ? 0 : line[1].depth;
        for (uint32_t depth = line->depth + 1; depth > next_depth; depth--) {
            json_end_array(json);
            json_end_object(json);
        }
    }
}

static void amount_members(struct json_writer *json, struct graph_amount amount) {
    json_unsigned(json, "bytes", amount.bytes);
    json_unsigned(json, "count", amount.count);
}

static void totals(struct json_writer *json, const char *key, const struct graph *graph,
                   const graph_total_list *list, uint64_t top, bool has_letters) {
    json_begin_array(json, key);
    for (size_t i = 0; i < row_window_end((struct row_window){.skip = 0, .top = top}, list->count);
         i++) {
        const char *name = strings_get(&graph->texts, list->items[i].name);
        json_begin_object(json, NULL);
        json_string(json, "name", name);
        if (has_letters)
            json_string(json, "letter", (char[]){dump_letter(name), '\0'});
        amount_members(json, list->items[i].amount);
        json_end_object(json);
    }
    json_end_array(json);
}

static void blocks_as_bytes(struct json_writer *json, const char *key, const struct dump *dump,
                            const u64_array *blocks) {
    json_begin_array(json, key);
    array_each (count, blocks)
        json_unsigned(json, NULL, *count * dump->block_bytes);
    json_end_array(json);
}

static void gc_table(struct json_writer *json, const struct dump *dump) {
    const struct gc_table *table = &dump->gc;
    if (!table->blocks) {
        json_null(json, "gc");
        return;
    }
    json_begin_object(json, "gc");
    json_address(json, "address", table->address);
    json_unsigned(json, "size", table->blocks * dump->block_bytes);
    json_unsigned(json, "free", table->free_blocks * dump->block_bytes);
    json_unsigned(json, "largest_free", gc_table_largest_run(table) * dump->block_bytes);
    blocks_as_bytes(json, "free_offsets", dump, &table->free_starts);
    blocks_as_bytes(json, "free_sizes", dump, &table->free_lengths);
    struct splitters splitters = dump_splitters(dump);
    json_begin_array(json, "splitters");
    array_each (splitter, &splitters) {
        json_begin_object(json, NULL);
        json_splitter_members(json, splitter);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

// The caller frees it. A snapshot has none.
static layout_range_array heap_ranges(const struct dump *dump) {
    layout_range_array ranges = {0};
    if (!dump)
        return ranges;
    array_each (area, &dump->areas)
        array_push(&ranges, (struct layout_range){.address = area->address,
                                                  .size = area->cells.count * dump->block_bytes});
    if (!ranges.count && dump->heap_blocks)
        array_push(&ranges, (struct layout_range){.address = dump->heap_address,
                                                  .size = dump->heap_blocks * dump->block_bytes});
    return ranges;
}

static void heap_areas(struct json_writer *json, const struct dump *dump) {
    CLEANUP(array_cleanup) layout_range_array ranges = heap_ranges(dump);
    json_begin_array(json, "areas");
    array_each (range, &ranges) {
        json_begin_object(json, NULL);
        json_address(json, "address", range->address);
        json_unsigned(json, "size", range->size);
        json_end_object(json);
    }
    json_end_array(json);
}

static void dump_members(struct json_writer *json, const struct dump *dump) {
    json_string(json, "dialect", dump_dialect_name(dump->dialect));
    json_unsigned(json, "dump", dump->number);
    json_unsigned(json, "dumps", dump->dump_count);
    json_bool(json, "complete", !dump->is_cut);
    json_begin_object(json, "heap");
    json_address(json, "address", dump->heap_address);
    json_unsigned(json, "size", dump->heap_blocks * dump->block_bytes);
    json_unsigned(json, "block_size", dump->block_bytes);
    json_end_object(json);
    heap_areas(json, dump);
    json_unsigned(json, "code", dump->code_bytes);
    gc_table(json, dump);
    json_begin_array(json, "notices");
    array_each (notice, &dump->notices)
        json_string(json, NULL, dump_text(dump, *notice));
    json_end_array(json);
    json_begin_array(json, "warnings");
    array_each (warning, &dump->warnings)
        json_string(json, NULL, warning->message);
    json_end_array(json);
}

void json_object_summary(struct json_writer *json, const char *key, const struct graph *graph,
                         const struct graph_paths *paths, const struct dump *dump, uint64_t top) {
    CLEANUP(array_cleanup) graph_total_list types = graph_totals_by_type(graph);
    CLEANUP(array_cleanup) graph_total_list classes = graph_totals_by_class(graph);
    json_begin_object(json, key);
    amount_members(json, graph_total_of_all(graph));
    if (dump_lacks_references(dump)) {
        json_null(json, "unreachable");
    } else {
        json_begin_object(json, "unreachable");
        amount_members(json, graph_total_unreachable(graph, paths));
        json_end_object(json);
    }
    totals(json, "types", graph, &types, top, dump != NULL);
    totals(json, "classes", graph, &classes, top, false);
    if (dump)
        dump_members(json, dump);
    json_end_object(json);
}

static void map_range(struct json_writer *json, const struct graph *graph, const uint32_t *objects,
                      const struct layout_range *range, const u32_array *kinds,
                      const uint32_t *type_places) {
    json_begin_object(json, NULL);
    json_address(json, "address", range->address);
    json_unsigned(json, "size", range->size);
    json_begin_array(json, "offsets");
    for (size_t i = range->first; i < range->end; i++)
        json_unsigned(json, NULL, graph->addresses.items[objects[i]] - range->address);
    json_end_array(json);
    json_begin_array(json, "sizes");
    for (size_t i = range->first; i < range->end; i++)
        json_unsigned(json, NULL, graph->sizes.items[objects[i]]);
    json_end_array(json);
    json_begin_array(json, "types");
    for (size_t i = range->first; i < range->end; i++)
        json_unsigned(json, NULL, type_places[kinds->items[objects[i]]]);
    json_end_array(json);
    json_end_object(json);
}

void json_object_map(struct json_writer *json, const struct graph *graph, const struct dump *dump) {
    CLEANUP(array_cleanup) layout_range_array heap = heap_ranges(dump);
    CLEANUP(graph_layout_free)
    struct graph_layout layout =
        graph_layout_of(graph, dump ? dump->block_bytes : SNAPSHOT_CELL_BYTES, &heap);
    // A snapshot's types are its heaps, which would give most maps one colour.
    const u32_array *kinds = dump ? &graph->types : &graph->classes;
    CLEANUP(array_cleanup) graph_total_list types = graph_totals_by(graph, kinds);
    CLEANUP(memory_cleanup)
    uint32_t *type_places = memory_zeroed(strings_count(&graph->texts), sizeof *type_places);
    for (uint32_t place = 0; place < types.count; place++)
        type_places[types.items[place].name] = place;

    json_begin_object(json, NULL);
    json_unsigned(json, "cell_size", layout.cell_bytes);
    totals(json, "types", graph, &types, 0, dump != NULL);
    json_begin_array(json, "ranges");
    array_each (range, &layout.ranges)
        map_range(json, graph, layout.objects.items, range, kinds, type_places);
    json_end_array(json);
    json_end_object(json);
}
