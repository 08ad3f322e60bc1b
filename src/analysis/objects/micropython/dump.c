#include "analysis/objects/micropython/dump.h"

// How MicroPython spells its constants as pointers.
enum { NONE_POINTER = 0x6, FALSE_POINTER = 0xe, TRUE_POINTER = 0x1e };

void gc_table_free(struct gc_table *table) {
    array_free(&table->free_starts);
    array_free(&table->free_lengths);
    *table = (struct gc_table){0};
}

const char *dump_dialect_name(enum dump_dialect dialect) {
    static const char *const names[] = {[DIALECT_2021] = "2021",
                                        [DIALECT_CURRENT] = "current",
                                        [DIALECT_DEVICE] = "device",
                                        [DIALECT_MEM_INFO] = "mem_info"};
    return names[dialect];
}

void dump_free(struct dump *dump) {
    if (!dump)
        return;
    array_free(&dump->entries);
    array_free(&dump->fields);
    free(dump->is_namespace);
    gc_table_free(&dump->gc);
    array_each (area, &dump->areas)
        array_free(&area->cells);
    array_free(&dump->areas);
    array_free(&dump->notices);
    array_free(&dump->warnings);
    free(dump);
}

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
    if (!value)
        return 0;
    if (value->kind == VALUE_TEXT || value->kind == VALUE_ATTRIBUTE)
        return (uint32_t)value->data;
    bool is_on_heap = value->kind == VALUE_POINTER && value->target != GRAPH_NONE &&
                      dump->entries.items[value->target].type == WORD_ANYSTR;
    return is_on_heap ? dump->graph->previews.items[value->target] : 0;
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
    switch (value->data) {
    case NONE_POINTER:
        return "None";
    case FALSE_POINTER:
        return "False";
    case TRUE_POINTER:
        return "True";
    default:
        return NULL;
    }
}
