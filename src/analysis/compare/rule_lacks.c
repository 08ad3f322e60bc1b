#include "analysis/compare/rule_lacks.h"

static unsigned aspects_of_kind(const struct rule *rule) {
    if (rule_is_about_rss(rule))
        return rule->at ? 0 : ASPECT_HISTORY;
    switch (rule->kind) {
    case RULE_LIVE:
        return ASPECT_LIVE;
    case RULE_PEAK:
        return ASPECT_LIVE | ASPECT_HISTORY;
    case RULE_LEAKED:
        return ASPECT_SNAPSHOT;
    case RULE_FINDINGS:
        return ASPECT_FINDINGS;
    case RULE_GROWTH:
        if (!measure_is_of_live(rule->measure))
            return ASPECT_HISTORY;
        return rule->at ? ASPECT_LIVE : ASPECT_LIVE | ASPECT_HISTORY;
    default:
        return ASPECT_HISTORY;
    }
}

static bool has_own_periods(const struct rule *rule) {
    return rule->from || rule->is_per_frame;
}

unsigned rule_aspects(const struct rule *rule) {
    unsigned aspects = aspects_of_kind(rule);
    if (has_own_periods(rule))
        aspects |= ASPECT_HISTORY;
    if (rule->filters.scopes.count)
        aspects |= ASPECT_SCOPES;
    if (rule->filters.functions.count)
        aspects |= ASPECT_NAMES;
    return aspects;
}

static bool counts_only_new_blocks(const struct rule *rule) {
    return has_own_periods(rule) && rule->kind != RULE_PEAK && rule->kind != RULE_LIVE;
}

static bool chooses_malloc(const struct catalog *catalog, const bool *heaps) {
    for_each_id (struct heap_id, heap, &catalog->heaps)
        if (heaps[heap.value] && catalog_heap(catalog, heap)->flags & HEAP_IS_MALLOC)
            return true;
    return false;
}

bool lack_bears_on_rule(const struct lack *lack, const struct rule *rule, const struct trace *trace,
                        const bool *heaps) {
    struct lack_effects effects = lack_kind_effects(lack->kind);
    if (effects.gate != GATE_FAILS_IF_IT_BEARS)
        return effects.gate == GATE_FAILS_ALWAYS;
    if (heaps && id_is_set(lack->heap) && !heaps[lack->heap.value])
        return false;
    if (heaps && lack->kind == LACK_ALLOCATOR && !chooses_malloc(&trace->catalog, heaps))
        return false;
    if (lack->kind == LACK_LATE_START && counts_only_new_blocks(rule))
        return false;
    return (effects.aspects & rule_aspects(rule)) != 0;
}
