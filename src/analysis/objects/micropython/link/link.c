#include "analysis/objects/micropython/link.h"

#include "analysis/objects/micropython/scanner.h"
#include "base/containers/radix_sort.h"

#include <string.h>

// By the halves of the address in turn, since a key has room for only one beside the index. Entries
// of one address keep the file's order.
static u64_array indices_by_address(const struct dump *dump) {
    u64_array keys = {0};
    CLEANUP(array_cleanup) u64_array scratch = {0};
    for (uint64_t index = 0; index < dump->entries.count; index++)
        array_push(&keys, index);
    for (unsigned shift = 0; shift < 64; shift += 32) {
        array_each (key, &keys)
            *key = dump->entries.items[(uint32_t)*key].address >> shift << 32 | (uint32_t)*key;
        radix_sort(&keys, 32, &scratch);
    }
    return keys;
}

// Of entries with one address, the last gives the content, and the first the place in the order.
static void add_objects(struct dump *dump) {
    struct graph *graph = dump->graph;
    CLEANUP(array_cleanup) u64_array indices = indices_by_address(dump);
    CLEANUP(memory_cleanup) uint32_t *objects = memory_zeroed(indices.count, sizeof *objects);
    __typeof__(dump->entries) merged = {0};
    array_reserve(&merged, indices.count + 1);
    array_each (index, &indices) {
        struct dump_entry entry = dump->entries.items[(uint32_t)*index];
        if (merged.count && array_last(&merged)->address == entry.address) {
            entry.label = array_last(&merged)->label ? array_last(&merged)->label : entry.label;
            *array_last(&merged) = entry;
        } else {
            array_push(&merged, entry);
            objects[(uint32_t)*index] = (uint32_t)merged.count;
        }
    }
    array_free(&dump->entries);
    dump->entries = merged;
    array_each (entry, &merged) {
        graph_add_object(graph, entry->address, entry->blocks * dump->block_bytes, entry->type);
        array_push(&graph->types, entry->type);
    }
    for (size_t index = 0; index < indices.count; index++)
        if (objects[index])
            array_push(&graph->listing_order, objects[index] - 1);
}

// Most pointers lead a few objects away, so the search widens from their holder.
static uint32_t object_near(const struct graph *graph, uint32_t holder, uint64_t address) {
    const uint64_t *addresses = graph->addresses.items;
    size_t low = holder, high = holder + (size_t)1;
    for (size_t step = 1; low && addresses[low] > address; step *= 4) {
        high = low;
        low -= min_u64(step, low);
    }
    for (size_t step = 1; high < graph->object_count && addresses[high] <= address; step *= 4) {
        low = high;
        high = min_u64(high + step, graph->object_count);
    }
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (addresses[middle] <= address)
            low = middle;
        else
            high = middle;
    }
    return addresses[low] == address ? (uint32_t)low : GRAPH_NONE;
}

// Only a device spells pointers without 0x.
static void resolve_unsure(const struct dump *dump, uint32_t holder, struct dump_value *value) {
    const char *text = dump_text(dump, value->data);
    uint64_t address = 0;
    if (dump->dialect == DIALECT_DEVICE || strncmp(text, "0x", 2) == 0)
        span_as_pointer((struct span){.start = text, .length = strlen(text)}, &address);
    value->target = object_near(dump->graph, holder, address);
    value->kind = value->target == GRAPH_NONE ? VALUE_TEXT : VALUE_POINTER;
    value->data = value->target == GRAPH_NONE ? value->data : address;
}

// Returns whether it points to an object.
static bool resolve(const struct dump *dump, uint32_t holder, struct dump_value *value) {
    if (value->kind == VALUE_POINTER)
        value->target = object_near(dump->graph, holder, value->data);
    else if (value->kind == VALUE_UNSURE)
        resolve_unsure(dump, holder, value);
    return value->kind == VALUE_POINTER && value->target != GRAPH_NONE;
}

// No container points at its storage, and no pool at its texts, so those edges are turned round.
static void add_edges(struct dump *dump, uint32_t object) {
    const struct dump_entry *entry = &dump->entries.items[object];
    for (uint32_t i = entry->first_field; i < entry->first_field + entry->field_count; i++) {
        struct dump_field *field = &dump->fields.items[i];
        if (resolve(dump, object, &field->key))
            graph_add_edge(dump->graph, object, field->key.target, 2 * i + 1);
        if (!resolve(dump, object, &field->value))
            continue;
        if (!dump_is_field(field, WORD_OWNER))
            graph_add_edge(dump->graph, object, field->value.target, 2 * i);
        if (dump_is_field(field, WORD_OWNER) || dump_is_field(field, WORD_POOL))
            graph_add_edge(dump->graph, field->value.target, object,
                           dump_is_field(field, WORD_OWNER) ? GRAPH_OWNS : GRAPH_KEEPS);
    }
}

void dump_link(struct dump *dump) {
    struct graph *graph = dump->graph;
    add_objects(dump);
    array_each (object, &graph->listing_order)
        if (dump->entries.items[*object].label)
            graph_make_root(graph, *object, dump->entries.items[*object].label);
    for (uint32_t object = 0; object < graph->object_count; object++)
        add_edges(dump, object);
    graph_finish(graph);
}
