#include "analysis/compare/verdict.h"

struct verdict *verdict_create(const struct rule *rule, const struct gate_process *process,
                               const struct axes *axes) {
    struct verdict *verdict = memory_zeroed(1, sizeof *verdict);
    *verdict = (struct verdict){.rule = rule,
                                .process = process,
                                .title = rule_title(rule),
                                .limit = rule->is_percentage ? 0 : rule->limit,
                                .namer = process->namer,
                                .tally = &verdict->own_tally,
                                .own_tally.keys = axes_keys(axes)};
    return verdict;
}

void verdict_destroy(struct verdict *verdict) {
    if (!verdict)
        return;
    free(verdict->title);
    free(verdict->problem);
    free(verdict->warning);
    tally_free(&verdict->own_tally);
    merger_free(&verdict->merger);
    free(verdict);
}

bool verdict_is_worse(const struct verdict *verdict, const struct verdict *other) {
    if (verdict->is_unmatched || other->is_unmatched)
        return !verdict->is_unmatched;
    if (verdict->has_passed != other->has_passed)
        return !verdict->has_passed;
    if (verdict->rule->kind == RULE_GROWTH)
        return (int64_t)verdict->actual > (int64_t)other->actual;
    return verdict->actual > other->actual;
}
