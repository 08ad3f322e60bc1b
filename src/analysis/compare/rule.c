#include "analysis/compare/rule.h"

#include "base/os/os.h"
#include "base/text/units.h"

#include <stdio.h>
#include <string.h>

enum { MILLIONTHS_PER_PERCENT = 10000 };

const char *rule_kind_name(enum rule_kind kind) {
    static const char *const names[RULE_KIND_COUNT] = {[RULE_PEAK] = "max-peak",
                                                       [RULE_LIVE] = "max-live",
                                                       [RULE_LEFT] = "max-left",
                                                       [RULE_ALLOCATIONS] = "max-allocations",
                                                       [RULE_ALLOCATED] = "max-allocated",
                                                       [RULE_LEAKED] = "max-leaked",
                                                       [RULE_FINDINGS] = "max-findings",
                                                       [RULE_GROWTH] = "max-growth",
                                                       [RULE_RSS] = "max-rss",
                                                       [RULE_COMPLETE] = "complete"};
    return names[kind];
}

bool rule_is_in_bytes(const struct rule *rule) {
    if (rule->kind == RULE_GROWTH)
        return measure_is_in_bytes(rule->measure);
    return rule->kind != RULE_ALLOCATIONS && rule->kind != RULE_FINDINGS &&
           rule->kind != RULE_COMPLETE;
}

// 5%, 2.5 %, 2,5%.
static bool parse_percentage(const char *text, uint64_t *millionths) {
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(text);
    char *comma = strchr(copy, ','), *end;
    if (comma && strspn(comma + 1, "0123456789") != 3)
        *comma = '.';
    double percent = strtod(copy, &end);
    bool has_number = end != copy;
    end += strspn(end, " \t\xc2\xa0\xe2\x80\xaf");
    if (!has_number || *end != '%' || end[1 + strspn(end + 1, " \t")] ||
        !(percent >= 0 && percent <= 1e9))
        return false;
    *millionths = (uint64_t)(percent * MILLIONTHS_PER_PERCENT + 0.5);
    return true;
}

// Scripts that write JSON often spell 3 as 3.0.
static bool parse_whole_number(const char *text, uint64_t *number) {
    size_t length = strlen(text);
    bool has_point = length > 2 && strcmp(text + length - 2, ".0") == 0;
    CLEANUP(memory_cleanup)
    char *digits = memory_format("%.*s", (int)(has_point ? length - 2 : length), text);
    return parse_count(digits, number);
}

bool rule_parse_limit(struct rule *rule, const char *text, struct error *err) {
    rule->is_percentage = rule->kind == RULE_GROWTH && strchr(text, '%');
    if (rule->is_percentage      ? parse_percentage(text, &rule->limit)
        : rule_is_in_bytes(rule) ? parse_size(text, &rule->limit)
                                 : parse_whole_number(text, &rule->limit))
        return true;
    error_usage(err, "%s does not take \"%s\"", rule_kind_name(rule->kind), text);
    return error_add_hint(
        err, "give %s%s", rule->kind == RULE_GROWTH ? "a share such as 5%, or " : "",
        rule_is_in_bytes(rule) ? "a size such as 4096, 64k or 1.5MiB" : "a whole number");
}

void rule_inherit_filters(struct rule *rule, const struct filter_texts *filters) {
    struct filter_texts *own = &rule->filters;
    if (rule_is_about_rss(rule)) {
        *own = (struct filter_texts){0};
        return;
    }
    own->heaps = own->heaps.count ? own->heaps : filters->heaps;
    own->threads = own->threads.count ? own->threads : filters->threads;
    own->scopes = own->scopes.count ? own->scopes : filters->scopes;
    own->functions = own->functions.count ? own->functions : filters->functions;
    own->min_size = own->min_size ? own->min_size : filters->min_size;
    own->max_size = own->max_size ? own->max_size : filters->max_size;
    own->allocated = own->allocated ? own->allocated : filters->allocated;
    own->freed = own->freed ? own->freed : filters->freed;
}

static void describe(FILE *out, const char *word, const char *value) {
    if (value)
        fprintf(out, ", %s %s", word, value);
}

static void describe_each(FILE *out, const char *word, text_array values) {
    array_each (value, &values)
        describe(out, word, *value);
}

char *rule_title(const struct rule *rule) {
    if (rule->name)
        return memory_copy_text(rule->name);
    struct text_stream title;
    FILE *out = text_stream_open(&title);
    fputs(rule_kind_name(rule->kind), out);
    describe(out, "of", rule->measure ? MEASURE_NAMES[rule->measure] : NULL);
    describe_each(out, "heap", rule->filters.heaps);
    describe_each(out, "thread", rule->filters.threads);
    describe_each(out, "scope", rule->filters.scopes);
    describe_each(out, "in", rule->filters.functions);
    describe(out, "min-size", rule->filters.min_size);
    describe(out, "max-size", rule->filters.max_size);
    describe(out, "allocated", rule->filters.allocated);
    describe(out, "freed", rule->filters.freed);
    describe(out, "each", rule->is_per_frame ? "frame" : NULL);
    describe(out, "from", rule->from);
    describe(out, "to", rule->to);
    describe(out, "at", rule->at);
    return text_stream_close(&title);
}
