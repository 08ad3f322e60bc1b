// Recursive descent, straight into the dump's flat arrays: an entry's lists and inner objects
// become fields of the entry, so no tree is ever built. The first failure is kept in `problem`, and
// only explain() decides whether it is a cut end, which is a warning, or a mistake.
#include "analysis/objects/micropython/parse/parser.h"

#include "analysis/objects/micropython/words.h"

#include <stdio.h>
#include <string.h>

enum { QUOTED_BYTES = 40, MOST_NOTICES = 100 };

struct parser {
    struct scanner scanner;
    struct dump *dump;
    struct strings *texts;
    const char *problem;    // What was expected, once something fails.
    const char *problem_at; // Where.
    unsigned nesting;
    uint32_t label;               // For the next entry.
    uint32_t next_qstr, qstr_end; // The fields of the last pool whose qstrdata is yet to come.
    bool has_bare_pointers;
};

// The members that entries and inline values share.
struct head {
    uint32_t type, text;
    uint64_t address, blocks;
    bool has_address, has_blocks;
};

static bool fail_at(struct parser *parser, const char *at, const char *problem) {
    if (!parser->problem) {
        parser->problem = problem;
        parser->problem_at = at;
    }
    return false;
}

static bool fail(struct parser *parser, const char *problem) {
    return fail_at(parser, parser->scanner.at, problem);
}

static bool take_string(struct parser *parser, struct slice *text, const char *problem) {
    const char *start = parser->scanner.at;
    return scanner_string(&parser->scanner, text) || fail_at(parser, start, problem);
}

static uint32_t text_id(struct parser *parser, struct slice text) {
    uint32_t id = strings_add_bytes(parser->texts, text.start, text.length);
    return id ? id : parser->dump->empty_text;
}

static uint32_t name_id(struct parser *parser, struct slice name) {
    scanner_repair_name(&parser->scanner, &name);
    return text_id(parser, name);
}

static struct dump_value value_of(enum dump_value_kind kind, uint64_t data) {
    return (struct dump_value){.data = data, .target = GRAPH_NONE, .kind = kind};
}

static bool add_field(struct parser *parser, struct dump_value key, struct dump_value value) {
    // An edge's label is twice its field's index.
    if (parser->dump->fields.count >= GRAPH_MOST_ITEMS / 4)
        return fail(parser, "at most 500 million fields");
    array_push(&parser->dump->fields, (struct dump_field){.key = key, .value = value});
    return true;
}

// Between the members or items of a container. False at its end, and on failure.
static bool has_next(struct parser *parser, size_t index, char closer) {
    struct scanner *scanner = &parser->scanner;
    bool may_go_on = index == 0 || scanner_take(scanner, ',');
    if (scanner_take(scanner, closer))
        return false;
    return may_go_on || fail(parser, closer == '}' ? "a comma or }" : "a comma or ]");
}

static bool parse_member_name(struct parser *parser, uint32_t *name) {
    struct slice text;
    if (!take_string(parser, &text, "a field's name in quotes"))
        return false;
    *name = dump_word_id(parser->texts, text.start, text.length);
    return scanner_take(&parser->scanner, ':') || fail(parser, "a colon");
}

static bool parse_unsigned(struct parser *parser, uint64_t *value, const char *problem) {
    struct scanner *scanner = &parser->scanner;
    bool is_quoted = scanner_peek(scanner) == '"';
    const char *start = scanner->at;
    struct slice text;
    return ((is_quoted ? scanner_string(scanner, &text) : scanner_number(scanner, &text)) &&
            slice_as_unsigned(text, value)) ||
           fail_at(parser, start, problem);
}

static bool take_null(struct parser *parser) {
    return scanner_peek(&parser->scanner) == 'n' && scanner_take_word(&parser->scanner, "null");
}

static bool parse_address(struct parser *parser, struct head *head) {
    const char *start = parser->scanner.at;
    if (!take_null(parser)) {
        struct slice text;
        if (!scanner_string(&parser->scanner, &text) || !slice_as_pointer(text, &head->address))
            return fail_at(parser, start, "a pointer in hex as \"ptr\"");
        if (head->address && !slice_has_hex_prefix(text))
            parser->has_bare_pointers = true;
    }
    head->has_address = true;
    return true;
}

static bool parse_shortval(struct parser *parser, struct head *head) {
    struct scanner *scanner = &parser->scanner;
    struct slice text;
    if (take_null(parser))
        return true;
    if (!scanner_number(scanner, &text) && !take_string(parser, &text, "text as \"shortval\""))
        return false;
    head->text = name_id(parser, text);
    return true;
}

static bool parse_type(struct parser *parser, struct head *head) {
    struct slice text;
    if (!take_string(parser, &text, "a name in quotes as \"type\""))
        return false;
    head->type = dump_word_id(parser->texts, text.start, text.length);
    return true;
}

static bool parse_field(struct parser *parser, struct dump_value key);

// Of an entry, where `outer` is 0, or of an object inside the field of that name.
static bool parse_members(struct parser *parser, uint32_t outer, struct head *head) {
    uint32_t name;
    for (size_t i = 0; has_next(parser, i, '}') && parse_member_name(parser, &name); i++) {
        // In a field that we do not know, these names may mean anything.
        bool is_ours = !outer || dump_is_pointer_field(outer) || outer == WORD_MESSAGE_NAME ||
                       (name == WORD_SHORTVAL && head->type) ||
                       (name == WORD_TYPE && scanner_peek(&parser->scanner) == '"') ||
                       head->type == WORD_QSTR || head->type == WORD_SMALLINT ||
                       head->type == WORD_ROMDATA;
        if (is_ours && name == WORD_TYPE)
            parse_type(parser, head);
        else if (is_ours && name == WORD_ALLOC)
            head->has_blocks = parse_unsigned(parser, &head->blocks, "a count as \"alloc\"");
        else if (is_ours && name == WORD_PTR)
            parse_address(parser, head);
        else if (is_ours && name == WORD_SHORTVAL)
            parse_shortval(parser, head);
        else if (outer) {
            char path[128];
            snprintf(path, sizeof path, "%s.%s", strings_get(parser->texts, outer),
                     strings_get(parser->texts, name));
            parse_field(parser, value_of(VALUE_FIELD_NAME, strings_add(parser->texts, path)));
        } else {
            parse_field(parser, value_of(VALUE_FIELD_NAME, name ? name : parser->dump->empty_text));
        }
        if (parser->problem)
            return false;
    }
    return !parser->problem;
}

static struct dump_value inline_value(const struct head *head) {
    if (head->type == WORD_ROMDATA)
        return value_of(VALUE_ROM, head->address);
    if (head->address)
        return value_of(VALUE_POINTER, head->address);
    if (head->text)
        return value_of(head->type == WORD_SMALLINT ? VALUE_NUMBER : VALUE_TEXT, head->text);
    return value_of(head->type ? VALUE_TEXT : VALUE_EMPTY, head->type);
}

static struct dump_value string_value(struct parser *parser, uint32_t name, struct slice text) {
    uint64_t address;
    if (name == WORD_QSTRS)
        return value_of(VALUE_TEXT, name_id(parser, text));
    if (name == WORD_CODE_ALLOC || name == WORD_CONST_TABLE_ALLOC || name == WORD_QSTR_TABLE_ALLOC)
        return value_of(VALUE_NUMBER, text_id(parser, text));
    if (name == WORD_VAL || !slice_as_pointer(text, &address))
        return value_of(VALUE_TEXT, text_id(parser, text));
    return dump_is_pointer_field(name) ? value_of(VALUE_POINTER, address)
                                       : value_of(VALUE_UNSURE, text_id(parser, text));
}

static bool enter(struct parser *parser) {
    return ++parser->nesting <= DUMP_MOST_NESTING || fail(parser, "at most 32 levels of nesting");
}

static bool parse_list(struct parser *parser, uint32_t name, uint32_t *position);

// A list's items, and the members of an object that is no inline value, become fields of their own.
static bool parse_value(struct parser *parser, uint32_t name, struct dump_value *value) {
    struct scanner *scanner = &parser->scanner;
    struct slice text;
    *value = value_of(VALUE_EMPTY, 0);
    char first = scanner_peek(scanner);
    if (first == '"') {
        if (!take_string(parser, &text, "a string that ends"))
            return false;
        *value = string_value(parser, name, text);
    } else if (first == '{' || first == '[') {
        struct head head = {0};
        uint32_t position = 0;
        scanner->at++;
        if (!enter(parser) || !(first == '{' ? parse_members(parser, name, &head)
                                             : parse_list(parser, name, &position)))
            return false;
        parser->nesting--;
        *value = inline_value(&head);
    } else if (scanner_number(scanner, &text)) {
        *value = value_of(VALUE_NUMBER, text_id(parser, text));
    } else if (scanner_take_word(scanner, "true") || scanner_take_word(scanner, "false")) {
        *value =
            value_of(VALUE_NUMBER, strings_add(parser->texts, first == 't' ? "true" : "false"));
    } else if (!scanner_take_word(scanner, "null")) {
        return fail(parser, "a value");
    }
    return true;
}

static bool parse_child(struct parser *parser) {
    struct dump_value key = value_of(VALUE_EMPTY, 0), value = key;
    uint32_t name;
    for (size_t i = 0; has_next(parser, i, '}') && parse_member_name(parser, &name); i++) {
        if (name == WORD_KEY || name == WORD_VALUE)
            parse_value(parser, name, name == WORD_KEY ? &key : &value);
        else if (enter(parser) && parse_field(parser, value_of(VALUE_FIELD_NAME, name)))
            parser->nesting--;
        if (parser->problem)
            return false;
    }
    return !parser->problem && add_field(parser, key, value);
}

static bool parse_list(struct parser *parser, uint32_t name, uint32_t *position) {
    for (; has_next(parser, *position, ']'); ++*position) {
        bool is_child = name == WORD_CHILDREN && scanner_take(&parser->scanner, '{');
        if (!(is_child ? parse_child(parser)
                       : parse_field(parser, (struct dump_value){.data = name,
                                                                 .position = *position,
                                                                 .kind = VALUE_POSITION})))
            return false;
    }
    return !parser->problem;
}

// The 2021 dumper does not escape these texts. A tool that has saved the dump again does, and lays
// it out in another way.
static bool has_unescaped_qstrs(struct parser *parser) {
    static const char before[] = ", \"qstrs\": ";
    const char *at = parser->scanner.at;
    return !parser->dump->has_header && at[1 + strspn(at + 1, " \t\r")] == '\n' &&
           (size_t)(at - parser->scanner.prefix.start) >= strlen(before) &&
           memcmp(at - strlen(before), before, strlen(before)) == 0;
}

static bool parse_unescaped_qstrs(struct parser *parser) {
    parser->scanner.at++;
    struct slice text;
    for (uint32_t position = 0; has_next(parser, position, ']'); position++) {
        const char *start = parser->scanner.at;
        if (!scanner_unescaped_string(&parser->scanner, &text))
            return fail_at(parser, start, "a string that ends");
        if (!add_field(parser,
                       (struct dump_value){
                           .data = WORD_QSTRS, .position = position, .kind = VALUE_POSITION},
                       value_of(VALUE_TEXT, text_id(parser, text))))
            return false;
    }
    return !parser->problem;
}

static bool parse_field(struct parser *parser, struct dump_value key) {
    char first = scanner_peek(&parser->scanner);
    if (first == '[' && key.data == WORD_QSTRS && has_unescaped_qstrs(parser))
        return parse_unescaped_qstrs(parser);
    struct dump_value value;
    if (!parse_value(parser, (uint32_t)key.data, &value))
        return false;
    bool has_become_fields = (first == '[' || first == '{') && value.kind == VALUE_EMPTY;
    return has_become_fields || add_field(parser, key, value);
}

// The entries that hold a pool's texts follow it, in the order of its list.
static void add_entry(struct parser *parser, const struct head *head, uint32_t first_field) {
    struct dump *dump = parser->dump;
    uint32_t field_end = (uint32_t)dump->fields.count;
    uint32_t text = head->text;
    if (head->type == WORD_QSTRPOOL) {
        parser->label = strings_add(parser->texts, "qstr_pools");
        parser->next_qstr = first_field;
        parser->qstr_end = field_end;
    } else if (head->type == WORD_QSTRDATA && parser->next_qstr < parser->qstr_end) {
        const struct dump_value *qstr = &dump->fields.items[parser->next_qstr++].value;
        text = qstr->kind == VALUE_TEXT ? (uint32_t)qstr->data : text;
    }
    if (head->address)
        array_push(&dump->entries, (struct dump_entry){.address = head->address,
                                                       .blocks = (uint32_t)head->blocks,
                                                       .type = head->type,
                                                       .first_field = first_field,
                                                       .field_count = field_end - first_field,
                                                       .text = text,
                                                       .label = parser->label});
    parser->label = 0;
}

// An entry that is cut keeps the fields that it has.
static bool parse_entry(struct parser *parser) {
    const char *start = parser->scanner.at++;
    uint32_t first_field = (uint32_t)parser->dump->fields.count;
    struct head head = {0};
    parse_members(parser, 0, &head);
    if (!head.type || !head.has_address || !head.has_blocks)
        return fail_at(parser, start, "an entry with \"type\", \"ptr\" and \"alloc\"");
    if (head.blocks > DUMP_MOST_BLOCKS)
        return fail_at(parser, start, "an entry of at most 67,108,864 blocks");
    add_entry(parser, &head, first_field);
    return !parser->problem;
}

static bool parse_header(struct parser *parser) {
    static const char problem[] = "the heap as [start, end, bytes in a block]";
    struct dump *dump = parser->dump;
    const char *start = parser->scanner.at++;
    uint64_t numbers[3] = {0};
    size_t count = 0;
    for (uint64_t number = 0; has_next(parser, count, ']'); count++) {
        if (!parse_unsigned(parser, &number, problem))
            return false;
        if (count < COUNT_OF(numbers))
            numbers[count] = number;
    }
    uint64_t heap_start = numbers[0], heap_end = numbers[1], block_bytes = numbers[2];
    if (heap_end < heap_start || !block_bytes || block_bytes > DUMP_MOST_BLOCK_BYTES)
        return fail_at(parser, start, problem);
    dump->has_header = true;
    dump->heap_address = heap_start;
    dump->block_bytes = block_bytes;
    dump->heap_blocks = (heap_end - heap_start) / block_bytes;
    return dump->heap_blocks <= DUMP_MOST_BLOCKS
               ? !parser->problem
               : fail_at(parser, start, "a heap of at most 67,108,864 blocks");
}

static bool parse_label(struct parser *parser) {
    struct slice text;
    if (!take_string(parser, &text, "a string that ends"))
        return false;
    if (dump_is_label(text.start, text.length))
        parser->label = text_id(parser, text);
    else if (parser->dump->notices.count < MOST_NOTICES)
        array_push(&parser->dump->notices, text_id(parser, text));
    return true;
}

static bool parse_element(struct parser *parser, bool is_first) {
    char first = scanner_peek(&parser->scanner);
    if (first == '{')
        return parse_entry(parser);
    if (first == '"')
        return parse_label(parser);
    if (first == '[' && is_first)
        return parse_header(parser);
    return take_null(parser);
}

static bool parse_elements(struct parser *parser) {
    for (size_t i = 0; has_next(parser, i, ']'); i++)
        if (!parse_element(parser, i == 0))
            return fail(parser, "an entry or a label");
    return !parser->problem;
}

static size_t line_of(const char *at, const char *text_start) {
    size_t line = 1;
    for (; text_start < at; text_start++)
        line += *text_start == '\n';
    return line;
}

static void warn(struct dump *dump, const char *what, size_t line, const char *hint) {
    struct error warning;
    error_damaged(&warning,
                  "%s line %zu, so objects are missing, and others may lack names or holders", what,
                  line);
    error_add_hint(&warning, "%s", hint);
    array_push(&dump->warnings, warning);
    dump->is_cut = true;
}

static bool explain(struct parser *parser, const char *text_start, struct error *err) {
    struct scanner *scanner = &parser->scanner;
    const char *stopped_at = scanner->at;
    scanner->at = parser->problem_at;
    scanner_peek(scanner);
    const char *at = scanner->at;
    bool is_past_last_line = at == scanner->end && at[-1] == '\n';
    size_t line = line_of(is_past_last_line ? at - 1 : at, text_start);
    if (stopped_at >= scanner->end || !dump_goes_on(scanner)) {
        warn(parser->dump, "the dump is cut at", line, "let it finish before saving the log");
        return true;
    }
    const char *line_break = memrchr(text_start, '\n', (size_t)(at - text_start));
    error_set(err, "line %zu, column %zu: expected %s, but found `%.*s`", line,
              (size_t)(line_break ? at - line_break : at - text_start + 1), parser->problem,
              (int)min_u64(strcspn(at, "\r\n"), QUOTED_BYTES), at);
    return error_add_hint(err, "if other output got into the dump, take it out; otherwise mend "
                               "that line, or cut the file there to read what comes before it");
}

bool dump_parse(struct dump *dump, struct dump_place place, const char *text_start,
                const char **rest, struct error *err) {
    struct parser parser = {
        .scanner = dump_scanner_at(place), .dump = dump, .texts = &dump->graph->texts};
    if (place.is_headless)
        warn(dump, "the dump's start is lost, up to", line_of(parser.scanner.at, text_start),
             "log to a file, or give the terminal a longer history");
    else
        parser.scanner.at++;
    bool is_read = parse_elements(&parser) || explain(&parser, text_start, err);
    *rest = parser.scanner.at < place.end ? parser.scanner.at : place.end;
    scanner_free(&parser.scanner);
    if (parser.has_bare_pointers)
        dump->dialect = DIALECT_DEVICE;
    else
        dump->dialect = dump->has_header ? DIALECT_CURRENT : DIALECT_2021;
    return is_read;
}
