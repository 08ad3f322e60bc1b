#include "analysis/objects/micropython/words.h"

#include <assert.h>
#include <string.h>

static const char *const WORDS[WORD_COUNT] = {
    [WORD_DICT] = "dict",
    [WORD_INSTANCE] = "instance",
    [WORD_MODULE] = "module",
    [WORD_FUNCTION] = "function",
    [WORD_GENERATOR] = "generator",
    [WORD_ANYSTR] = "anystr",
    [WORD_QSTRPOOL] = "qstrpool",
    [WORD_QSTRDATA] = "qstrdata",
    [WORD_PROTOMSG] = "protomsg",
    [WORD_QSTR] = "qstr",
    [WORD_SMALLINT] = "smallint",
    [WORD_ROMDATA] = "romdata",
    [WORD_TYPE] = "type",
    [WORD_PTR] = "ptr",
    [WORD_ALLOC] = "alloc",
    [WORD_SHORTVAL] = "shortval",
    [WORD_CHILDREN] = "children",
    [WORD_KEY] = "key",
    [WORD_VALUE] = "value",
    [WORD_ITEMS] = "items",
    [WORD_VAL] = "val",
    [WORD_QSTRS] = "qstrs",
    [WORD_OWNER] = "owner",
    [WORD_POOL] = "pool",
    [WORD_BASE] = "base",
    [WORD_LOCALS] = "locals",
    [WORD_GLOBALS] = "globals",
    [WORD_DATA] = "data",
    [WORD_MESSAGE_NAME] = "message_name",
    [WORD_CODE_PTR] = "code_ptr",
    [WORD_CODE_ALLOC] = "code_alloc",
    [WORD_CONST_TABLE_PTR] = "const_table_ptr",
    [WORD_CONST_TABLE_ALLOC] = "const_table_alloc",
    [WORD_QSTR_TABLE_PTR] = "qstr_table_ptr",
    [WORD_QSTR_TABLE_ALLOC] = "qstr_table_alloc",
    [WORD_DUNDER_NAME] = "__name__",
    [WORD_DUNDER_QUALNAME] = "__qualname__",
    [WORD_DUNDER_MODULE] = "__module__",
};

// Their ids follow the words'.
static const char *const OTHER_POINTER_FIELDS[] = {
    "parent",      "context_ptr", "self",  "body",      "closed",    "pending_exception",
    "old_globals", "state",       "inner", "rx_buffer", "tx_buffer", "rx_packet",
    "tx_packet"};

static const char *const LABELS[] = {
    "dict_locals",     "mp_loaded_modules_dict", "dict_main",        "mp_sys_path",
    "mp_sys_path_obj", "mp_sys_argv_obj",        "ui_wait_callback", "qstr_pools"};

static const struct {
    const char *type;
    char letter;
} LETTERS[] = {{.type = "dict", .letter = 'D'},          {.type = "instance", .letter = 'I'},
               {.type = "list", .letter = 'L'},          {.type = "tuple", .letter = 'T'},
               {.type = "set", .letter = 'E'},           {.type = "anystr", .letter = 'S'},
               {.type = "strdata", .letter = 's'},       {.type = "array", .letter = 'A'},
               {.type = "object", .letter = 'o'},        {.type = "trezor", .letter = 't'},
               {.type = "mapitems", .letter = 'm'},      {.type = "listitems", .letter = 'l'},
               {.type = "setitems", .letter = 'e'},      {.type = "arrayitems", .letter = 'a'},
               {.type = "module", .letter = 'M'},        {.type = "type", .letter = 'y'},
               {.type = "function", .letter = 'B'},      {.type = "method", .letter = 'C'},
               {.type = "staticmethod", .letter = 'C'},  {.type = "closure", .letter = 'c'},
               {.type = "generator", .letter = 'G'},     {.type = "qstrpool", .letter = 'Q'},
               {.type = "qstrdata", .letter = 'q'},      {.type = "protomsg", .letter = 'P'},
               {.type = "protodef", .letter = 'p'},      {.type = "uilayout", .letter = 'U'},
               {.type = "uilayoutinner", .letter = 'u'}, {.type = "trezor-hid", .letter = 't'},
               {.type = "trezor-webusb", .letter = 't'}, {.type = "trezor-vcp", .letter = 't'},
               {.type = "rawbuffer", .letter = 'R'},     {.type = "boxed float", .letter = 'F'}};

void dump_add_words(struct strings *texts) {
    assert(strings_count(texts) == 1);
    for (size_t word = 1; word < WORD_COUNT; word++)
        strings_add(texts, WORDS[word]);
    for (size_t i = 0; i < COUNT_OF(OTHER_POINTER_FIELDS); i++)
        strings_add(texts, OTHER_POINTER_FIELDS[i]);
}

uint32_t dump_word_id(struct strings *texts, const char *text, size_t length) {
    static const enum dump_word commonest[] = {WORD_TYPE, WORD_ALLOC, WORD_PTR,  WORD_SHORTVAL,
                                               WORD_KEY,  WORD_VALUE, WORD_QSTR, WORD_OWNER};
    // Unrolled, each comparison is of a constant length, and so is one or two instructions.
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(commonest); i++) {
        const char *word = WORDS[commonest[i]];
        if (length == strlen(word) && memcmp(text, word, strlen(word)) == 0)
            return commonest[i];
    }
    return strings_add_bytes(texts, text, length);
}

bool dump_is_pointer_field(uint32_t name) {
    switch (name) {
    case WORD_FUNCTION:
    case WORD_PTR:
    case WORD_KEY:
    case WORD_VALUE:
    case WORD_ITEMS:
    case WORD_OWNER:
    case WORD_POOL:
    case WORD_BASE:
    case WORD_LOCALS:
    case WORD_GLOBALS:
    case WORD_DATA:
    case WORD_CODE_PTR:
    case WORD_CONST_TABLE_PTR:
    case WORD_QSTR_TABLE_PTR:
        return true;
    default:
        return name >= WORD_COUNT && name < WORD_COUNT + COUNT_OF(OTHER_POINTER_FIELDS);
    }
}

bool dump_is_label(const char *text, size_t length) {
    for (size_t i = 0; i < COUNT_OF(LABELS); i++)
        if (strlen(LABELS[i]) == length && memcmp(LABELS[i], text, length) == 0)
            return true;
    return false;
}

char dump_letter(const char *type) {
    for (size_t i = 0; i < COUNT_OF(LETTERS); i++)
        if (strcmp(LETTERS[i].type, type) == 0)
            return LETTERS[i].letter;
    return 'h';
}
