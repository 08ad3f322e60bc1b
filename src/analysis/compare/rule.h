// A limit that a run must keep, from a flag or from a budget file.
#pragma once

#include "analysis/select/filters.h"
#include "analysis/tree/measure.h"

enum rule_kind {
    RULE_PEAK,        // The most bytes live at once in a period.
    RULE_LIVE,        // Bytes live at its end.
    RULE_LEFT,        // Those of them that were made in it.
    RULE_ALLOCATIONS, // Blocks made in it.
    RULE_ALLOCATED,   // Their bytes.
    // These are about the run as a whole.
    RULE_LEAKED,
    RULE_FINDINGS,
    RULE_RSS,
    RULE_GROWTH,
    RULE_COMPLETE, // Nobody asks for this one: the gate adds it for a trace that is not.
    RULE_KIND_COUNT,
};

// Texts and lists are borrowed.
struct rule {
    enum rule_kind kind;
    const char *name; // May be NULL.
    uint64_t limit;
    bool is_percentage; // The limit is then in millionths of the baseline.
    struct filter_texts filters;
    const char *from, *to; // NULL for the start and the end.
    bool is_per_frame;
    const char *at;       // For live, leaked and growth. May be NULL.
    enum measure measure; // For growth.
    bool may_match_nothing;
};

typedef ARRAY(struct rule) rule_list;

// As flags and budget files spell it: "max-peak".
const char *rule_kind_name(enum rule_kind kind);

static inline bool rule_kind_has_periods(enum rule_kind kind) {
    return kind < RULE_LEAKED;
}

static inline bool rule_is_about_rss(const struct rule *rule) {
    return rule->kind == RULE_RSS || rule->measure == MEASURE_RSS;
}

// Otherwise it counts things.
bool rule_is_in_bytes(const struct rule *rule);

// Set the kind and the measure first.
bool rule_parse_limit(struct rule *rule, const char *text, struct error *err);

// Gives the rule each sort of filter that it has none of. RSS is the whole process's, and has none.
void rule_inherit_filters(struct rule *rule, const struct filter_texts *filters);

// Its name, or else what it limits. The caller frees it.
char *rule_title(const struct rule *rule);
