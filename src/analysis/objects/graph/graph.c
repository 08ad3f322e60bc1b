#include "analysis/objects/graph/graph.h"

#include "analysis/objects/graph/buckets.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

void graph_free(struct graph *graph) {
    strings_free(&graph->texts);
    array_free(&graph->addresses);
    array_free(&graph->sizes);
    array_free(&graph->block_ids);
    array_free(&graph->roots);
    array_free(&graph->members);
    map_free(&graph->root_names);
    u32_array *columns[] = {&graph->classes,      &graph->types,        &graph->names,
                            &graph->previews,     &graph->row_names,    &graph->listing_order,
                            &graph->first_edges,  &graph->targets,      &graph->labels,
                            &graph->edge_sources, &graph->edge_members, &graph->data_types};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        array_free(columns[i]);
    *graph = (struct graph){0};
}

static uint32_t add_node(struct graph *graph, uint64_t address, uint64_t size, uint32_t class) {
    array_push(&graph->addresses, address);
    array_push(&graph->sizes, size);
    array_push(&graph->classes, class);
    return graph_node_count(graph) - 1;
}

uint32_t graph_add_object(struct graph *graph, uint64_t address, uint64_t size, uint32_t class) {
    assert(graph->object_count == graph_node_count(graph));
    assert(!graph->object_count || *array_last(&graph->addresses) <= address);
    graph->object_count++;
    return add_node(graph, address, size, class);
}

static void list_root(struct graph *graph, struct graph_root root) {
    array_push(&graph->roots, root);
    map_put(&graph->root_names, root.node, root.name + 1);
}

uint32_t graph_add_root(struct graph *graph, uint32_t name, uint64_t address, bool is_transient) {
    uint32_t node = add_node(graph, address, 0, name);
    list_root(graph, (struct graph_root){.node = node, .name = name, .is_transient = is_transient});
    return node;
}

void graph_make_root(struct graph *graph, uint32_t object, uint32_t name) {
    if (!graph_root_name(graph, object))
        list_root(graph, (struct graph_root){.node = object, .name = name});
}

void graph_add_edge(struct graph *graph, uint32_t from, uint32_t to, uint32_t label) {
    array_push(&graph->edge_sources, from);
    array_push(&graph->targets, to);
    array_push(&graph->labels, label);
}

static void move_to_places(u32_array *column, const uint32_t *places) {
    uint32_t *moved = memory_resize(NULL, column->count, sizeof *moved);
    for (size_t i = 0; i < column->count; i++)
        moved[places[i]] = column->items[i];
    free(column->items);
    *column = (u32_array){.items = moved, .count = column->count, .capacity = column->count};
}

// Sorts the edges by the node that they come from.
void graph_finish(struct graph *graph) {
    struct buckets by_source = buckets_create(graph_node_count(graph));
    array_each (from, &graph->edge_sources)
        buckets_count(&by_source, *from);
    buckets_lay_out(&by_source);

    // To save memory, each edge's new place is written over its source.
    uint32_t *places = graph->edge_sources.items;
    bool is_in_order = true;
    for (size_t i = 0; i < graph->edge_sources.count; i++) {
        places[i] = buckets_place(&by_source, graph->edge_sources.items[i]);
        is_in_order &= places[i] == i;
    }
    if (!is_in_order) {
        move_to_places(&graph->targets, places);
        move_to_places(&graph->labels, places);
        if (graph->edge_members.count)
            move_to_places(&graph->edge_members, places);
    }
    size_t start_count = by_source.bucket_count + 1;
    graph->first_edges =
        (u32_array){.items = by_source.starts, .count = start_count, .capacity = start_count};
    array_free(&graph->edge_sources);
}

uint32_t graph_object_at(const struct graph *graph, uint64_t address) {
    uint32_t after = 0;
    for (uint32_t end = graph->object_count; after < end;) {
        uint32_t middle = after + (end - after) / 2;
        if (graph->addresses.items[middle] <= address)
            after = middle + 1;
        else
            end = middle;
    }
    // An earlier object may contain the later ones and the address.
    while (after--) {
        uint64_t offset = address - graph->addresses.items[after];
        if (offset == 0 || offset < graph->sizes.items[after])
            return after;
    }
    return GRAPH_NONE;
}

uint32_t graph_outermost_at(const struct graph *graph, uint32_t object) {
    while (object && graph->addresses.items[object - 1] == graph->addresses.items[object])
        object--;
    return object;
}

const char *graph_class(const struct graph *graph, uint32_t node) {
    return strings_get(&graph->texts, graph->classes.items[node]);
}

uint32_t graph_type_id(const struct graph *graph, uint32_t node) {
    return node < graph->types.count ? graph->types.items[node] : graph->classes.items[node];
}

static const char *optional_text(const struct graph *graph, const u32_array *ids, uint32_t node) {
    uint32_t id = node < ids->count ? ids->items[node] : 0;
    return id ? strings_get(&graph->texts, id) : NULL;
}

const char *graph_name(const struct graph *graph, uint32_t node) {
    return graph_is_object(graph, node) ? optional_text(graph, &graph->names, node)
                                        : graph_class(graph, node);
}

const char *graph_preview(const struct graph *graph, uint32_t node) {
    return optional_text(graph, &graph->previews, node);
}

const char *graph_root_name(const struct graph *graph, uint32_t node) {
    uint32_t name = map_get(&graph->root_names, node);
    return name ? strings_get(&graph->texts, name - 1) : NULL;
}

static char *spell_member(const struct graph *graph, const struct snapshot_label *member,
                          uint64_t offset) {
    const char *path = strings_get(&graph->texts, member->path);
    const char *index = member->stride ? strstr(path, LABEL_ANY_INDEX) : NULL;
    if (!index || offset == GRAPH_KEEPS - 1) // It was too large to keep.
        return memory_copy_text(path);
    return memory_format("%.*s[%" PRIu64 "]%s", (int)(index - path), path,
                         (offset - member->first_offset) / member->stride,
                         index + strlen(LABEL_ANY_INDEX));
}

char *graph_spell_edge(const struct graph *graph, uint32_t edge) {
    uint32_t label = graph->labels.items[edge];
    if (!graph_label_is_reference(label))
        return memory_copy_text("");
    if (graph->details)
        return graph->details->spell_edge(graph->source, label);
    const struct snapshot_label *member = graph_member(graph, edge);
    if (member && member->holding == HOLDS_STALE)
        return memory_format("+0x%x (stale)", label);
    if (member && member->holding != HOLDS_LINK && member->holding != HOLDS_NOTHING)
        return spell_member(graph, member, label);
    return memory_format("+0x%x", label);
}

size_t graph_field_count(const struct graph *graph, uint32_t object) {
    return graph->details ? graph->details->field_count(graph->source, object)
                          : graph->first_edges.items[object + 1] - graph->first_edges.items[object];
}

struct graph_field graph_field(const struct graph *graph, uint32_t object, size_t index) {
    if (graph->details)
        return graph->details->field(graph->source, object, index);
    uint32_t edge = graph->first_edges.items[object] + (uint32_t)index;
    return (struct graph_field){.name = graph_spell_edge(graph, edge),
                                .text = NULL,
                                .key = GRAPH_NONE,
                                .target = graph->targets.items[edge]};
}

void graph_field_free(struct graph_field *field) {
    free(field->name);
    free(field->text);
}
