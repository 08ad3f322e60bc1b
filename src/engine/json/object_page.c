#include "engine/json/object_page.h"

#include "analysis/objects/graph/retained.h"
#include "analysis/objects/micropython/link/details.h"
#include "base/os/os.h"
#include "engine/json/objects.h"

// A text is an index into "texts", with 0 for none. A link is 0 for none, or else 1 more than the
// zigzag distance from the object that it belongs to, since near numbers pack well.
enum column {
    // One for each object. An address is how far each half is from the one before.
    ADDRESS_HIGH,
    ADDRESS_LOW,
    BLOCKS,
    RETAINED_BLOCKS,
    TYPE,
    CLASS,
    NAME,
    PREVIEW,
    ROOT,
    FLAGS,
    PARENT,
    DOMINATOR,
    FIELD_COUNT,
    EDGE_COUNT,
    LISTING_ORDER, // Links, each from the one before.
    // One for each field.
    FIELD_NAME,
    FIELD_TEXT,
    FIELD_KEY,
    FIELD_TARGET,
    // One for each edge. The spelling is a text, or one of the two below.
    EDGE_TARGET,
    EDGE_SPELLING,
    COLUMN_COUNT,
};

enum { FLAG_NAMESPACE = 1, FLAG_UNREACHABLE = 2 };
enum { SPELLING_OF_OWNS, SPELLING_OF_KEEPS, FIRST_SPELLING };
enum { RETAINED_TOP = 200 };

struct packer {
    const struct dump *dump;
    byte_array columns[COLUMN_COUNT];
    size_t counts[COLUMN_COUNT];
    struct strings spelled; // Their indices follow the graph's texts.
    byte_array spelling;
    uint32_t *attribute_edges; // By the attribute's text: its edge's, once it has been spelled.
};

static void packer_free(struct packer *packer) {
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        array_free(&packer->columns[i]);
    strings_free(&packer->spelled);
    array_free(&packer->spelling);
    free(packer->attribute_edges);
}

static void put(struct packer *packer, enum column column, uint64_t number) {
    if (number < 0x80)
        array_push(&packer->columns[column], (uint8_t)number);
    else
        bytes_append_varint(&packer->columns[column], number);
    packer->counts[column]++;
}

static void put_link(struct packer *packer, enum column column, uint32_t from, uint32_t to) {
    put(packer, column, to == GRAPH_NONE ? 0 : 1 + zigzag_encode((uint64_t)to - from));
}

// Of what has just been spelled.
static uint32_t take_spelling(struct packer *packer) {
    uint32_t id = strings_add_bytes(&packer->spelled, (const char *)packer->spelling.items,
                                    packer->spelling.count);
    packer->spelling.count = 0;
    return (uint32_t)strings_count(&packer->dump->graph->texts) + id;
}

static void put_field(struct packer *packer, uint32_t object, const struct dump_field *field) {
    const struct dump_value *key = &field->key, *value = &field->value;
    if (key->kind == VALUE_FIELD_NAME || key->kind == VALUE_ATTRIBUTE) {
        put(packer, FIELD_NAME, key->data);
    } else {
        dump_spell_field_name(packer->dump, field, &packer->spelling);
        put(packer, FIELD_NAME, take_spelling(packer));
    }
    if (value->target != GRAPH_NONE || value->kind == VALUE_NUMBER) {
        put(packer, FIELD_TEXT, value->kind == VALUE_NUMBER ? value->data : 0);
    } else {
        dump_spell_value(packer->dump, value, &packer->spelling);
        put(packer, FIELD_TEXT, take_spelling(packer));
    }
    put_link(packer, FIELD_KEY, object, key->kind == VALUE_POINTER ? key->target : GRAPH_NONE);
    put_link(packer, FIELD_TARGET, object, value->target);
}

static uint32_t edge_spelling(struct packer *packer, uint32_t edge) {
    uint32_t label = packer->dump->graph->labels.items[edge];
    if (label >= GRAPH_KEEPS)
        return label == GRAPH_OWNS ? SPELLING_OF_OWNS : SPELLING_OF_KEEPS;
    uint32_t attribute = dump_attribute_of_edge(packer->dump, edge);
    if (!attribute || !packer->attribute_edges[attribute]) {
        dump_spell_edge(packer->dump, label, &packer->spelling);
        packer->attribute_edges[attribute] = take_spelling(packer);
    }
    return FIRST_SPELLING + packer->attribute_edges[attribute];
}

static void put_object(struct packer *packer, const struct graph_analysis *analysis,
                       uint32_t object) {
    const struct dump *dump = packer->dump;
    const struct graph *graph = dump->graph;
    const struct dump_entry *entry = &dump->entries.items[object];
    uint64_t before = object ? entry[-1].address : 0;
    put(packer, ADDRESS_HIGH, (entry->address >> 32) - (before >> 32));
    put(packer, ADDRESS_LOW, (uint32_t)(entry->address - before));
    put(packer, BLOCKS, entry->blocks);
    put(packer, RETAINED_BLOCKS, analysis->dominators.retained[object] / dump->block_bytes);
    put(packer, TYPE, entry->type);
    put(packer, CLASS, graph->classes.items[object]);
    put(packer, NAME, graph->names.items[object]);
    put(packer, PREVIEW, graph->previews.items[object]);
    put(packer, ROOT, entry->label);
    put(packer, FLAGS,
        (dump->is_namespace[object] ? FLAG_NAMESPACE : 0) |
            (analysis->paths.reach[object] == REACH_NONE ? FLAG_UNREACHABLE : 0));
    put_link(packer, PARENT, object, analysis->paths.parents[object]);
    put_link(packer, DOMINATOR, object, analysis->dominators.dominators[object]);
    put_link(packer, LISTING_ORDER, object ? graph->listing_order.items[object - 1] : 0,
             graph->listing_order.items[object]);

    struct dump_fields fields = dump_fields_of(dump, object);
    put(packer, FIELD_COUNT, fields.count);
    array_each (field, &fields)
        put_field(packer, object, field);
    const uint32_t *edges = &graph->first_edges.items[object];
    put(packer, EDGE_COUNT, edges[1] - edges[0]);
    for (uint32_t edge = edges[0]; edge < edges[1]; edge++) {
        put_link(packer, EDGE_TARGET, object, graph->targets.items[edge]);
        put(packer, EDGE_SPELLING, edge_spelling(packer, edge));
    }
}

static void put_texts(struct json_writer *json, const struct strings *texts) {
    for (uint32_t id = 0; id < strings_count(texts); id++)
        json_string(json, NULL, strings_get(texts, id));
}

static void append_json(byte_array *payload, const struct packer *packer,
                        const struct graph_analysis *analysis, const char *title) {
    const struct graph *graph = analysis->graph;
    CLEANUP(graph_tree_free)
    struct graph_tree tree = graph_retained_tree(graph, &analysis->paths, &analysis->dominators);
    struct text_stream stream;
    struct json_writer json = {.out = text_stream_open(&stream)};
    json_begin_object(&json, NULL);
    json_string(&json, "title", title);
    json_object_summary(&json, "summary", graph, &analysis->paths, packer->dump, 0);
    json_graph_tree(&json, "retained", &tree,
                    (struct graph_tree_options){.top = RETAINED_TOP, .depth = UINT64_MAX});
    json_begin_array(&json, "texts");
    put_texts(&json, &graph->texts);
    put_texts(&json, &packer->spelled);
    json_end_array(&json);
    json_end_object(&json);
    CLEANUP(memory_cleanup) char *text = text_stream_close(&stream);
    bytes_append_varint(payload, stream.length);
    bytes_append(payload, text, stream.length);
}

byte_array object_page_payload(const struct dump *dump, const struct graph_analysis *analysis,
                               const char *title) {
    CLEANUP(packer_free) struct packer packer = {.dump = dump};
    packer.attribute_edges = memory_zeroed(strings_count(&dump->graph->texts), sizeof(uint32_t));
    for (uint32_t object = 0; object < dump->graph->object_count; object++)
        put_object(&packer, analysis, object);
    byte_array payload = {0};
    append_json(&payload, &packer, analysis, title);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        bytes_append_varint(&payload, packer.counts[i]);
        bytes_append(&payload, packer.columns[i].items, packer.columns[i].count);
    }
    return payload;
}
