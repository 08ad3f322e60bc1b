#include "analysis/objects/snapshot/suppressions.h"

#include "analysis/names/pattern.h"
#include "base/text/text_file.h"

#include <string.h>

static const char BLANKS[] = " \t\r";

void suppressions_free(struct suppressions *suppressions) {
    array_each (rule, &suppressions->rules) {
        free(rule->pattern);
        free(rule->wildcards);
    }
    array_free(&suppressions->rules);
}

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

// A pattern matches any part of a text, unless ^ or $ ties it to an end.
static char *to_wildcards(const char *pattern) {
    bool is_at_start = *pattern == '^';
    size_t length = strlen(pattern += is_at_start);
    bool is_at_end = length && pattern[length - 1] == '$';
    return memory_format("%s%.*s%s", is_at_start ? "" : "*", (int)(length - is_at_end), pattern,
                         is_at_end ? "" : "*");
}

static bool refuse(size_t number, const char *line, struct error *err) {
    error_set(err, "line %zu, \"%.80s\", is not a rule for leaks", number, line);
    return error_add_hint(err, *line == '{'
                                   ? "that is Valgrind's format; write leak:FUNCTION for each one"
                                   : "write leak:PATTERN, where that is a part of a function's, a "
                                     "file's or a module's name; # starts a comment line");
}

bool suppressions_parse(struct suppressions *suppressions, const char *text, struct error *err) {
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(text);
    char *rest = copy;
    const char *line_ends = strchr(text, '\n') ? "\n" : "\r";
    for (size_t number = 1; rest; number++) {
        char *line = trim(strsep(&rest, line_ends));
        if (!*line || *line == '#')
            continue;
        char *colon =
            strncasecmp(line, "leak", strlen("leak")) == 0 ? trim(line + strlen("leak")) : NULL;
        const char *pattern = colon && *colon == ':' ? trim(colon + 1) : "";
        if (!*pattern)
            return refuse(number, line, err);
        array_push(&suppressions->rules,
                   (struct suppression){memory_copy_text(pattern), to_wildcards(pattern)});
    }
    return true;
}

bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *err) {
    CLEANUP(memory_cleanup) char *text = NULL;
    if (!text_file_read(path, &text, err))
        return false;
    if (text)
        return suppressions_parse(suppressions, text, err) || error_add_context(err, "%s", path);
    error_set(err, "there is no file called %s", path);
    return error_add_hint(err, "--suppressions takes a file with lines such as leak:FUNCTION");
}

static bool matches_frame(const char *wildcards, const struct catalog *catalog,
                          struct frame frame) {
    if (id_is_set(frame.module) &&
        pattern_matches(wildcards,
                        catalog_text(catalog, catalog_module(catalog, frame.module)->path)))
        return true;
    for (uint32_t level = 0; level < frame.symbol_count; level++) {
        struct symbol symbol = catalog->symbols.items[frame.first_symbol + level];
        if (pattern_matches(wildcards, catalog_text(catalog, symbol.function)) ||
            pattern_matches(wildcards, catalog_text(catalog, symbol.file)))
            return true;
    }
    return false;
}

struct suppression *suppressions_match(const struct suppressions *suppressions,
                                       const struct catalog *catalog, struct stack_id stack) {
    for (; id_is_set(stack); stack = catalog_stack(catalog, stack)->parent)
        array_each (rule, &suppressions->rules)
            if (matches_frame(rule->wildcards, catalog,
                              *catalog_frame(catalog, catalog_stack(catalog, stack)->frame)))
                return rule;
    return NULL;
}
