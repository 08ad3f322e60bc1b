#include "analysis/objects/micropython/names.h"

#include <inttypes.h>

const struct dump_value *dump_field_value(const struct dump *dump, uint32_t object,
                                          enum dump_word name) {
    struct dump_fields fields = dump_fields_of(dump, object);
    array_each (field, &fields)
        if (dump_is_field(field, name))
            return &field->value;
    return NULL;
}

uint32_t dump_field_target(const struct dump *dump, uint32_t object, enum dump_word name) {
    const struct dump_value *value = dump_field_value(dump, object, name);
    return value ? value->target : GRAPH_NONE;
}

uint32_t dump_string_of(const struct dump *dump, const struct dump_value *value) {
    if (!value || value->kind != VALUE_POINTER)
        return value && (value->kind == VALUE_TEXT || value->kind == VALUE_ATTRIBUTE)
                   ? (uint32_t)value->data
                   : 0;
    return value->target != GRAPH_NONE && dump->entries.items[value->target].type == WORD_ANYSTR
               ? dump->graph->previews.items[value->target]
               : 0;
}

const struct dump_value *dump_child_value(const struct dump *dump, uint32_t object,
                                          enum dump_word key) {
    struct dump_fields fields = dump_fields_of(dump, object);
    array_each (field, &fields)
        if (dump_is_child(field) && dump_string_of(dump, &field->key) == key)
            return &field->value;
    return NULL;
}

const char *dump_constant_name(const struct dump_value *value) {
    if ((value->kind != VALUE_ROM && value->kind != VALUE_POINTER) || value->target != GRAPH_NONE)
        return NULL;
    return value->data == 0x6    ? "None"
           : value->data == 0xe  ? "False"
           : value->data == 0x1e ? "True"
                                 : NULL;
}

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
    uint32_t class =
        name ? 0 : dump_string_of(dump, dump_child_value(dump, object, WORD_DUNDER_QUALNAME));
    uint32_t module =
        class ? dump_string_of(dump, dump_child_value(dump, object, WORD_DUNDER_MODULE)) : 0;
    return module ? add_text(dump, memory_format("%s::%s", dump_text(dump, module),
                                                 dump_text(dump, class)))
                  : name;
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
        uint32_t name =
            entry->type == WORD_TYPE     ? name_of_field(dump, object, WORD_LOCALS, own_names)
            : entry->type == WORD_MODULE ? name_of_field(dump, object, WORD_GLOBALS, names)
                                         : 0;
        name = !name && entry->type == WORD_TYPE ? entry->text : name;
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
            uint32_t class = graph->classes.items[object] = names[base];
            if (!(name = map_get(&instance_names, class))) {
                name = add_text(dump, memory_format("%s()", dump_text(dump, class)));
                map_put(&instance_names, class, name);
            }
        }
        if (name && !own_names[object])
            names[object] = name;
    }
}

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
