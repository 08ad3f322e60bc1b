#include "analysis/objects/micropython/link/names.h"

#include <inttypes.h>

// Takes over the text.
static uint32_t add_text(struct dump *dump, char *text) {
    uint32_t id = strings_add(&dump->graph->texts, text);
    free(text);
    return id;
}

static uint32_t preview_of(const struct dump *dump, uint32_t object) {
    const struct dump_value *value = dump_field_value(dump, object, WORD_VAL);
    value = value ? value : dump_field_value(dump, object, WORD_MESSAGE_NAME);
    return value && value->kind == VALUE_TEXT ? (uint32_t)value->data
                                              : dump->entries.items[object].text;
}

static uint32_t own_name(struct dump *dump, uint32_t object) {
    uint32_t name = dump_string_of(dump, dump_child_value(dump, object, WORD_DUNDER_NAME));
    if (name)
        return name;
    uint32_t class = dump_string_of(dump, dump_child_value(dump, object, WORD_DUNDER_QUALNAME));
    if (!class)
        return 0;
    uint32_t module = dump_string_of(dump, dump_child_value(dump, object, WORD_DUNDER_MODULE));
    if (!module)
        return 0;
    return add_text(dump, memory_format("%s::%s", dump_text(dump, module), dump_text(dump, class)));
}

static uint32_t key_name(struct dump *dump, const struct dump_value *key) {
    uint32_t name = key->kind == VALUE_NUMBER ? (uint32_t)key->data : dump_string_of(dump, key);
    if (name)
        return name;
    if (dump_constant_name(key))
        return strings_add(&dump->graph->texts, dump_constant_name(key));
    return key->kind == VALUE_POINTER ? add_text(dump, memory_format("0x%" PRIx64, key->data)) : 0;
}

static void name_by_keys(struct dump *dump, uint32_t *names) {
    array_each (object, &dump->graph->listing_order) {
        if (dump->entries.items[*object].type != WORD_DICT)
            continue;
        struct dump_fields fields = dump_fields_of(dump, *object);
        array_each (field, &fields)
            if (dump_is_child(field) && field->value.target != GRAPH_NONE &&
                !names[field->value.target])
                names[field->value.target] = key_name(dump, &field->key);
    }
}

static uint32_t name_of_field(const struct dump *dump, uint32_t object, enum dump_word field,
                              const uint32_t *names) {
    uint32_t target = dump_field_target(dump, object, field);
    return target == GRAPH_NONE ? 0 : names[target];
}

// A module is called what its globals are, and a class what its locals are.
static void name_namespaces(struct dump *dump, const uint32_t *own_names, uint32_t *names) {
    for (uint32_t object = 0; object < dump->graph->object_count; object++) {
        const struct dump_entry *entry = &dump->entries.items[object];
        uint32_t name = 0;
        if (entry->type == WORD_MODULE)
            name = name_of_field(dump, object, WORD_GLOBALS, names);
        if (entry->type == WORD_TYPE)
            name = name_of_field(dump, object, WORD_LOCALS, own_names);
        if (entry->type == WORD_TYPE && !name)
            name = entry->text;
        if (name && !own_names[object])
            names[object] = name;
    }
}

// An instance is called after its class, and a generator after its function.
static void name_products(struct dump *dump, const uint32_t *own_names, uint32_t *names) {
    struct graph *graph = dump->graph;
    CLEANUP(map_free) struct map instance_names = {0};
    for (uint32_t object = 0; object < graph->object_count; object++) {
        uint32_t type = dump->entries.items[object].type, name = 0;
        if (type == WORD_GENERATOR)
            name = name_of_field(dump, object, WORD_FUNCTION, names);
        uint32_t base =
            type == WORD_INSTANCE ? dump_field_target(dump, object, WORD_BASE) : GRAPH_NONE;
        // Only from a class: a chain of instances would make ever longer names.
        if (base != GRAPH_NONE && dump->entries.items[base].type != WORD_INSTANCE && names[base]) {
            uint32_t class = names[base];
            graph->classes.items[object] = class;
            name = map_get(&instance_names, class);
            if (!name) {
                name = add_text(dump, memory_format("%s()", dump_text(dump, class)));
                map_put(&instance_names, class, name);
            }
        }
        if (name && !own_names[object])
            names[object] = name;
    }
}

// An object's own `__name__` always stands. Failing that it goes by the first key that it is stored
// under, and the later passes replace that with a better name, each building on the one before.
void dump_name_objects(struct dump *dump) {
    struct graph *graph = dump->graph;
    uint32_t count = graph->object_count;
    for (uint32_t object = 0; object < count; object++)
        array_push(&graph->previews, preview_of(dump, object));
    CLEANUP(memory_cleanup) uint32_t *own_names = memory_zeroed(count, sizeof *own_names);
    for (uint32_t object = 0; object < count; object++) {
        own_names[object] = own_name(dump, object);
        array_push(&graph->names, own_names[object]);
    }
    name_by_keys(dump, graph->names.items);
    name_namespaces(dump, own_names, graph->names.items);
    name_products(dump, own_names, graph->names.items);
}
