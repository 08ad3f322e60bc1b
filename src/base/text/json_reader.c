#include "base/text/json_reader.h"

#include "base/bytes.h"

#include <string.h>

struct reader {
    const char *text, *at;
    size_t line;
    struct error *err;
};

static bool fail(const struct reader *reader, const char *cause, const char *remedy) {
    error_set(reader->err, "line %zu: %s", reader->line, cause);
    return error_add_hint(reader->err, "%s", remedy);
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void advance(struct reader *reader, const char *to) {
    for (; reader->at < to; reader->at++)
        reader->line += *reader->at == '\n' || (*reader->at == '\r' && reader->at[1] != '\n');
}

static bool skip_space(struct reader *reader) {
    static const char no_break_space[] = "\xc2\xa0";
    for (const char *before = NULL; before != reader->at;) {
        const char *at = before = reader->at, *end = at + strspn(at, " \t\r\n");
        if (starts_with(at, "//") || *at == '#')
            end = at + strcspn(at, "\r\n");
        else if (starts_with(at, no_break_space))
            end = at + strlen(no_break_space);
        else if (starts_with(at, "/*") && !(end = strstr(at + 2, "*/")))
            return fail(reader, "a comment is never closed", "end it with */");
        advance(reader, end + (starts_with(at, "/*") ? 2 : 0));
    }
    return true;
}

static bool read_hex(struct reader *reader, uint32_t *unit) {
    char digits[5] = "";
    if (!starts_with(reader->at, "\\u") || strspn(reader->at + 2, "0123456789abcdefABCDEF") < 4)
        return false;
    *unit = (uint32_t)strtoul(memcpy(digits, reader->at + 2, 4), NULL, 16);
    reader->at += 6;
    return true;
}

static bool read_character(struct reader *reader, byte_array *out) {
    uint32_t code, low;
    if (!read_hex(reader, &code) || code == 0 || code >> 10 == 0xdc00 >> 10)
        return false;
    if (code >> 10 == 0xd800 >> 10) {
        if (!read_hex(reader, &low) || low >> 10 != 0xdc00 >> 10)
            return false;
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    }
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    array_push(out, (uint8_t)((more ? 0xff00u >> (more + 1) : 0) | code >> 6 * more));
    while (more--)
        array_push(out, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
    return true;
}

static bool read_string(struct reader *reader, char **text) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    CLEANUP(array_cleanup) byte_array out = {0};
    for (reader->at++; *reader->at != '"';) {
        const char *letter = reader->at[0] && reader->at[1] ? strchr(letters, reader->at[1]) : NULL;
        if (strchr("\r\n", *reader->at))
            return fail(reader, "a string does not end on its line",
                        "close it with \", and write each backslash in it as \\\\");
        if (*reader->at != '\\') {
            array_push(&out, (uint8_t)*reader->at++);
        } else if (letter) {
            array_push(&out, (uint8_t)meanings[letter - letters]);
            reader->at += 2;
        } else if (!read_character(reader, &out)) {
            return fail(reader, "a backslash starts no escape that JSON has",
                        "write each backslash of a path as \\\\, or use /");
        }
    }
    reader->at++;
    array_push(&out, 0);
    *text = (char *)TAKE(out.items);
    return true;
}

static bool unexpected(const struct reader *reader, const char *wanted) {
    CLEANUP(memory_cleanup)
    char *cause = *reader->at
                      ? memory_format("%s should come before %.*s", wanted,
                                      (int)min_u64(strcspn(reader->at, "\r\n"), 24), reader->at)
                      : memory_format("the text ends where %s should come", wanted);
    return fail(reader, cause, "write JSON, with keys and texts in straight double quotes");
}

static bool read_word(struct reader *reader, struct json_value *value) {
    size_t length = strcspn(reader->at, " \t\r\n,]}/#");
    char *end, *word = value->text = memory_format("%.*s", (int)length, reader->at);
    bool is_number = length && strspn(word, "0123456789+-.eE") == length;
    if (is_number && ((void)strtod(word, &end), !*end))
        value->kind = JSON_NUMBER;
    else if (strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0)
        value->kind = JSON_BOOL;
    else if (strcasecmp(word, "null") != 0)
        return unexpected(reader, "a value");
    reader->at += length;
    return true;
}

static bool read_key(struct reader *reader, char **key) {
    if (*reader->at != '"')
        return unexpected(reader, "a key in quotes");
    if (!read_string(reader, key) || !skip_space(reader))
        return false;
    return *reader->at == ':' ? (reader->at++, true) : unexpected(reader, "a colon");
}

// NOLINTBEGIN(misc-no-recursion): it goes at most JSON_MOST_DEPTH deep.
static bool read_value(struct reader *reader, struct json_value *value, size_t depth);

static bool read_items(struct reader *reader, struct json_value *value, size_t depth) {
    char closing = *reader->at++ == '{' ? '}' : ']';
    value->kind = closing == '}' ? JSON_OBJECT : JSON_ARRAY;
    if (depth == JSON_MOST_DEPTH)
        return fail(reader, "lists are nested more than 32 deep", "flatten them");
    for (bool may_go_on = true; skip_space(reader); reader->at += may_go_on) {
        if (*reader->at == closing) {
            reader->at++;
            return true;
        }
        if (!may_go_on)
            return unexpected(reader, closing == '}' ? "a comma or }" : "a comma or ]");
        array_push(&value->items, (struct json_value){0});
        struct json_value *item = array_last(&value->items);
        if ((closing == '}' && !read_key(reader, &item->key)) ||
            !read_value(reader, item, depth + 1) || !skip_space(reader))
            return false;
        may_go_on = *reader->at == ',';
    }
    return false;
}

static bool read_value(struct reader *reader, struct json_value *value, size_t depth) {
    if (!skip_space(reader))
        return false;
    value->start = (size_t)(reader->at - reader->text);
    value->line = reader->line;
    value->kind = *reader->at == '"' ? JSON_STRING : JSON_NULL;
    bool is_read = *reader->at == '"'                         ? read_string(reader, &value->text)
                   : *reader->at == '{' || *reader->at == '[' ? read_items(reader, value, depth)
                                                              : read_word(reader, value);
    value->end = (size_t)(reader->at - reader->text);
    return is_read;
}

void json_value_free(struct json_value *value) {
    array_each (item, &value->items)
        json_value_free(item);
    array_free(&value->items);
    free(value->text);
    free(value->key);
    *value = (struct json_value){0};
}
// NOLINTEND(misc-no-recursion)

bool json_parse(const char *text, struct json_value *root, struct error *err) {
    struct reader reader = {text, text, 1, err};
    *root = (struct json_value){0};
    return read_value(&reader, root, 0) && skip_space(&reader) &&
           (!*reader.at || unexpected(&reader, "the end"));
}
