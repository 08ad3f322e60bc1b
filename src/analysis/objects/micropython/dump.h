// A MicroPython object dump, as Trezor's `meminfo` writes it, read into an object graph.
// The map of `micropython.mem_info(1)` is a dump too, with no references.
// reader.h makes one: parse/ turns its text into entries, and link/ turns those into the graph.
#pragma once

#include "analysis/objects/graph/graph.h"
#include "base/bytes.h"
#include "base/error.h"

enum { DUMP_ROW_BLOCKS = 64 }; // In our map, and in the GC's.
enum { DUMP_MOST_BLOCKS = 1 << 26, DUMP_MOST_BLOCK_BYTES = 4096, DUMP_MOST_NESTING = 32 };

// The types and fields that we know. Each is its own id in the graph's texts.
enum dump_word {
    WORD_DICT = 1,
    WORD_INSTANCE,
    WORD_MODULE,
    WORD_FUNCTION, // A type, and a field.
    WORD_GENERATOR,
    WORD_ANYSTR,
    WORD_QSTRPOOL,
    WORD_QSTRDATA,
    WORD_PROTOMSG,
    WORD_QSTR,
    WORD_SMALLINT,
    WORD_ROMDATA,
    WORD_TYPE, // A type, and a field.
    WORD_PTR,
    WORD_ALLOC,
    WORD_SHORTVAL,
    WORD_CHILDREN,
    WORD_KEY,
    WORD_VALUE,
    WORD_ITEMS,
    WORD_VAL,
    WORD_QSTRS,
    WORD_OWNER,
    WORD_POOL,
    WORD_BASE,
    WORD_LOCALS,
    WORD_GLOBALS,
    WORD_DATA,
    WORD_MESSAGE_NAME,
    WORD_CODE_PTR,
    WORD_CODE_ALLOC,
    WORD_CONST_TABLE_PTR,
    WORD_CONST_TABLE_ALLOC,
    WORD_QSTR_TABLE_PTR,
    WORD_QSTR_TABLE_ALLOC,
    WORD_DUNDER_NAME,
    WORD_DUNDER_QUALNAME,
    WORD_DUNDER_MODULE,
    WORD_COUNT,
};

enum dump_value_kind {
    VALUE_EMPTY,
    VALUE_POINTER, // `data` is an address, which need not be an entry's.
    VALUE_ROM,     // `data` is an address outside the heap.
    VALUE_TEXT,    // `data` is a text id, here and below.
    VALUE_NUMBER,  // Also true and false.
    VALUE_UNSURE,  // A string that is a pointer only if an entry has that address.
    // The rest are keys only.
    VALUE_ATTRIBUTE, // A text that is a variable of a module, a class or an instance.
    VALUE_FIELD_NAME,
    VALUE_POSITION, // Of an item in a list, whose name is `data`.
};

struct dump_value {
    uint64_t data;
    union {
        uint32_t target;   // Of a pointer: its object. Otherwise GRAPH_NONE.
        uint32_t position; // Of VALUE_POSITION.
    };
    enum dump_value_kind kind;
};

// A field, an item of a list, or a pair from `children`.
struct dump_field {
    struct dump_value key, value;
};

struct dump_entry {
    uint64_t address;
    uint32_t blocks, type;
    uint32_t first_field, field_count;
    uint32_t text;  // Its `shortval`, or a qstrdata's text; 0 for none.
    uint32_t label; // Of the root that it is, or 0.
};

typedef ARRAY(struct dump_entry) dump_entry_array;

enum dump_dialect { DIALECT_2021, DIALECT_CURRENT, DIALECT_DEVICE, DIALECT_MEM_INFO };

// Any other cell is a letter, which starts an object.
enum { CELL_FREE = '.', CELL_TAIL = '=', CELL_LOST = '?' };

// A stretch of memory in a `mem_info(1)` map. A split heap has several.
struct gc_area {
    uint64_t address;
    byte_array cells; // One for each block.
};

// The collector's own map, which a console log may hold after the dump.
struct gc_table {
    uint64_t address, blocks;            // No blocks: there is none.
    u64_array free_starts, free_lengths; // Runs of blocks.
    uint64_t free_blocks;
    size_t largest_run;
};

void gc_table_free(struct gc_table *table);

static inline uint64_t gc_table_largest_run(const struct gc_table *table) {
    return table->free_blocks ? table->free_lengths.items[table->largest_run] : 0;
}

struct dump {
    struct graph *graph; // Borrowed.
    // In the order of the file while it is read; then one for each object of the graph.
    dump_entry_array entries;
    ARRAY(struct dump_field) fields;
    bool *is_namespace;  // By object: a module, or its globals.
    uint32_t empty_text; // The id of "", since 0 means no text.

    enum dump_dialect dialect;
    bool has_header;
    uint64_t heap_address, heap_blocks, block_bytes;
    uint64_t map_rows;   // Of the text map.
    uint64_t code_bytes; // Bytecode and its tables, which have no entries.
    struct gc_table gc;
    ARRAY(struct gc_area) areas; // Of DIALECT_MEM_INFO alone, in order of address.

    uint64_t number, dump_count; // Which of the file's dumps it is, from 1.
    bool is_cut;
    const char *file_flaw; // A constant that says what is wrong with its file's packing, or NULL.
    u32_array notices;     // Strings of the dump that are no labels.
    ARRAY(struct error) warnings;
};

void dump_free(struct dump *dump);

// `dump` may be NULL, as it is for a snapshot.
static inline bool dump_lacks_references(const struct dump *dump) {
    return dump && dump->dialect == DIALECT_MEM_INFO;
}

const char *dump_dialect_name(enum dump_dialect dialect);

static inline const char *dump_text(const struct dump *dump, uint64_t id) {
    return strings_get(&dump->graph->texts, (uint32_t)id);
}

struct dump_fields {
    const struct dump_field *items;
    size_t count;
};

static inline struct dump_fields dump_fields_of(const struct dump *dump, uint32_t object) {
    const struct dump_entry *entry = &dump->entries.items[object];
    return (struct dump_fields){
        .items = entry->field_count ? dump->fields.items + entry->first_field : NULL,
        .count = entry->field_count};
}

// Whether it is a pair from `children`.
static inline bool dump_is_child(const struct dump_field *field) {
    return field->key.kind != VALUE_FIELD_NAME && field->key.kind != VALUE_POSITION;
}

static inline bool dump_is_field(const struct dump_field *field, enum dump_word name) {
    return field->key.kind == VALUE_FIELD_NAME && field->key.data == name;
}

// An edge's label tells its field, and whether the field's key or its value points.
static inline uint32_t dump_label_of_field(uint32_t field, bool is_of_key) {
    return 2 * field + (is_of_key ? 1 : 0);
}

static inline const struct dump_field *dump_field_of_label(const struct dump *dump,
                                                           uint32_t label) {
    return &dump->fields.items[label / 2];
}

static inline bool dump_label_is_of_key(uint32_t label) {
    return label % 2 == 1;
}

// The id of a value's text if it is a string, interned or on the heap; otherwise 0.
uint32_t dump_string_of(const struct dump *dump, const struct dump_value *value);
// None, False or True; NULL for any other value.
const char *dump_constant_name(const struct dump_value *value);

// The value of a field, or of the child with this key. NULL if the object has none.
const struct dump_value *dump_field_value(const struct dump *dump, uint32_t object,
                                          enum dump_word name);
const struct dump_value *dump_child_value(const struct dump *dump, uint32_t object,
                                          enum dump_word key);
// The object that a field points to, or GRAPH_NONE.
uint32_t dump_field_target(const struct dump *dump, uint32_t object, enum dump_word name);
