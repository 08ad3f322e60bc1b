#include "analysis/compare/gate.h"

#include "analysis/findings/findings.h"
#include "analysis/lacks/caveats.h"
#include "analysis/objects/snapshot/leaks.h"
#include "analysis/select/moment.h"
#include "analysis/select/scan.h"
#include "base/text/units.h"

#include <string.h>

// A rule on one trace.
struct rule_check {
    const struct gate *gate;
    struct gate_trace subject;
    struct filters filters;
    struct periods periods;
    bool is_unmatched; // The failure is that the rule matches nothing.
};

static void rule_check_free(struct rule_check *check) {
    filters_free(&check->filters);
    periods_free(&check->periods);
}

static void verdict_free(struct verdict *verdict) {
    free(verdict->title);
    free(verdict->problem);
    free(verdict->warning);
    tally_free(&verdict->own_tally);
    merger_free(&verdict->merger);
}

void gate_free(struct gate *gate) {
    array_each (verdict, &gate->verdicts) {
        verdict_free(*verdict);
        free(*verdict);
    }
    array_free(&gate->verdicts);
}

// Makes the error if there is none yet.
static struct error *error_at(struct error **place) {
    if (!*place)
        *place = memory_zeroed(1, sizeof **place);
    return *place;
}

static bool has_filters(const struct filter_texts *texts) {
    return texts->heaps.count || texts->threads.count || texts->scopes.count ||
           texts->functions.count || texts->min_size || texts->max_size || texts->allocated ||
           texts->freed;
}

static bool check_selects_a_block(struct rule_check *check, struct error *err) {
    const struct trace *trace = check->subject.trace;
    bool is_found;
    if (!scan_finds_any(trace, &check->filters.selection, &is_found, err))
        return false;
    if (is_found)
        return true;
    check->is_unmatched = true;
    error_set(err, "no block of %s passes the rule's filters", trace->path);
    return error_add_hint(err, "try them one by one on `memtrace allocations`");
}

static bool compile_filters(struct rule_check *check, const struct rule *rule, struct error *err) {
    struct filters *filters = &check->filters;
    bool is_compiled = filters_compile(filters, check->subject.trace, &rule->filters, err);
    if (is_compiled && filters->has_warning)
        *err = filters->warning;
    check->is_unmatched = !is_compiled || filters->has_warning;
    if (check->is_unmatched)
        return false;
    return rule->kind == RULE_FINDINGS || !has_filters(&rule->filters) ||
           check_selects_a_block(check, err);
}

static bool judge_periods(struct rule_check *check, const struct rule *rule,
                          struct verdict *verdict, struct error *err) {
    const struct trace *trace = check->subject.trace;
    const struct periods *periods = &check->periods;
    check->is_unmatched = !periods_find(&check->periods, trace, rule, check->filters.heaps, err);
    if (check->is_unmatched)
        return false;
    size_t count = periods->list.count, worst = 0;
    CLEANUP(memory_cleanup) struct reading *readings = memory_zeroed(count, sizeof *readings);
    if (!readings_take(readings, trace, &check->filters, rule->kind, periods, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        verdict->failed_periods += readings[i].value > rule->limit;
        if (readings[i].value > readings[worst].value)
            worst = i;
    }
    verdict->period_count = rule->from || rule->to || rule->is_per_frame ? count : 0;
    verdict->worst = periods->list.items[worst];
    verdict->actual = readings[worst].value;
    verdict->time_ns = readings[worst].time_ns;
    if (periods->unclosed)
        error_set(error_at(&verdict->warning),
                  "the period that begins at the last \"%s\" never ends, and was not judged",
                  periods->unclosed);
    return readings_explain(&verdict->own_tally, trace, &check->filters, rule->kind,
                            &verdict->worst, readings[worst], err);
}

static bool find_moment(struct rule_check *check, const char *text, struct moment *moment,
                        struct error *err) {
    check->is_unmatched =
        !moment_parse(check->subject.trace, text ? text : "end", check->filters.heaps, moment, err);
    return !check->is_unmatched;
}

static bool judge_leaks(struct rule_check *check, const struct rule *rule, struct verdict *verdict,
                        struct error *err) {
    const struct trace *trace = check->subject.trace;
    struct moment at;
    const struct snapshot_entry *entry;
    CLEANUP(leaks_free) struct leaks leaks = {.all.keys = verdict->own_tally.keys};
    if (!find_moment(check, rule->at, &at, err) || !(entry = snapshot_before(trace, at, err)) ||
        !leaks_find(&leaks, trace, entry, &check->filters.selection, check->gate->suppressions,
                    err))
        return false;
    verdict->own_tally = leaks.all;
    leaks.all = (struct tally){0};
    verdict->actual = tally_total(&verdict->own_tally).bytes;
    verdict->time_ns = entry->time_ns;
    return true;
}

// In the tree, a finding's kind takes the place of a heap.
static bool judge_findings(struct rule_check *check, struct verdict *verdict, struct error *err) {
    CLEANUP(findings_free) struct findings findings = {0};
    if (!trace_require_every_block(check->subject.trace, "a limit on findings", err) ||
        !findings_make(&findings, check->subject.trace, &check->filters, FINDINGS_MOST_KEPT, err))
        return false;
    array_each (finding, &findings.kept) {
        uint64_t size = finding->has_block ? finding->life.block.size : 0;
        struct group_key key = {.site = namer_extra_site(check->subject.namer,
                                                         finding_kind_phrase(finding->kind),
                                                         finding->stack),
                                .thread = finding->thread,
                                .size_class = power_class(size)};
        tally_add_group(&verdict->own_tally, key, (struct amount){.bytes = size, .count = 1});
    }
    verdict->actual = findings.total;
    verdict->time_ns = check->subject.trace->end_ns;
    return true;
}

// One side of a comparison: at its peak, unless the rule names a moment or counts what was made.
static bool measure_side(struct rule_check *check, const struct rule *rule, struct verdict *side,
                         struct error *err) {
    static const enum rule_kind kinds[MEASURE_KINDS] = {[MEASURE_BYTES] = RULE_LIVE,
                                                        [MEASURE_COUNT] = RULE_LIVE,
                                                        [MEASURE_ALLOCATIONS] = RULE_ALLOCATIONS,
                                                        [MEASURE_ALLOCATED] = RULE_ALLOCATED};
    struct rule part = {
        .kind = measure_is_of_live(rule->measure) && !rule->at ? RULE_PEAK : kinds[rule->measure],
        .at = rule->at};
    if (!judge_periods(check, &part, side, err))
        return false;
    side->actual = measure_of(rule->measure, tally_total(&side->own_tally));
    return true;
}

static bool judge_growth(struct rule_check *check, const struct rule *rule, struct verdict *verdict,
                         struct error *err) {
    const struct gate *gate = check->gate;
    CLEANUP(rule_check_free) struct rule_check earlier = {.gate = gate, .subject = gate->baseline};
    CLEANUP(verdict_free) struct verdict before = {.own_tally.keys = verdict->own_tally.keys};
    if (!measure_side(check, rule, verdict, err))
        return false;
    if (!(compile_filters(&earlier, rule, err) && measure_side(&earlier, rule, &before, err)) &&
        !(earlier.is_unmatched && rule->may_match_nothing && err->kind == ERROR_FAILURE)) {
        check->is_unmatched = earlier.is_unmatched;
        return error_add_context(err, "in the baseline");
    }
    verdict->baseline = before.actual;
    verdict->actual -= before.actual;
    if (rule->is_percentage) {
        __uint128_t share = (__uint128_t)before.actual * rule->limit / 1000000;
        verdict->limit = share > UINT64_MAX ? UINT64_MAX : (uint64_t)share;
    }
    merger_init(&verdict->merger, gate->axes);
    merger_compare(&verdict->merger,
                   (struct merger_input){.namer = gate->baseline.namer, .tally = &before.own_tally},
                   (struct merger_input){.namer = gate->run.namer, .tally = &verdict->own_tally});
    verdict->namer = &verdict->merger.namer;
    verdict->tally = &verdict->merger.tally;
    return true;
}

static bool measure(struct rule_check *check, const struct rule *rule, struct verdict *verdict,
                    struct error *err) {
    if (!compile_filters(check, rule, err))
        return false;
    switch (rule->kind) {
    case RULE_LEAKED:
        return judge_leaks(check, rule, verdict, err);
    case RULE_FINDINGS:
        return judge_findings(check, verdict, err);
    case RULE_GROWTH:
        return judge_growth(check, rule, verdict, err);
    default:
        return judge_periods(check, rule, verdict, err);
    }
}

static struct verdict *add_verdict(struct gate *gate, const struct rule *rule) {
    struct verdict *verdict = memory_zeroed(1, sizeof *verdict);
    *verdict = (struct verdict){.rule = rule,
                                .title = rule_title(rule),
                                .limit = rule->is_percentage ? 0 : rule->limit,
                                .namer = gate->run.namer,
                                .tally = &verdict->own_tally,
                                .own_tally.keys = axes_keys(gate->axes)};
    array_push(&gate->verdicts, verdict);
    return verdict;
}

static void warn_of_blind_spots(const struct trace *trace, struct verdict *verdict) {
    if (verdict->warning)
        return;
    if (trace->positions.to == 0)
        error_set(error_at(&verdict->warning), "the trace has no allocation at all");
    else if (trace->positions.from || trace_ending(trace) == ENDING_TRIMMED)
        error_set(error_at(&verdict->warning), "the trace holds only %s to %s of the run",
                  format_seconds(trace->start_ns).text, format_seconds(trace->end_ns).text);
}

static bool judge(struct gate *gate, const struct rule *rule, struct error *err) {
    struct verdict *verdict = add_verdict(gate, rule);
    CLEANUP(rule_check_free) struct rule_check check = {.gate = gate, .subject = gate->run};
    if (measure(&check, rule, verdict, err)) {
        verdict->has_passed = verdict->actual <= verdict->limit ||
                              (rule->kind == RULE_GROWTH && is_negative(verdict->actual));
        warn_of_blind_spots(gate->run.trace, verdict);
        return true;
    }
    if (!check.is_unmatched || err->kind != ERROR_FAILURE)
        return error_add_context(err, "cannot check %s", verdict->title);
    verdict->is_unmatched = true;
    verdict->actual = 0;
    verdict->own_tally.groups.count = 0;
    verdict->has_passed = rule->may_match_nothing;
    if (!verdict->has_passed)
        *error_at(&verdict->problem) = *err;
    return true;
}

static void keep_first(void *problem, const struct error *caveat) {
    if (!*((struct error *)problem)->message)
        *(struct error *)problem = *caveat;
}

static void require_complete(struct gate *gate, const struct trace *trace,
                             const struct rule *rule) {
    if (!trace || gate->allows_incomplete || trace_is_complete(trace))
        return;
    struct verdict *verdict = add_verdict(gate, rule);
    verdict->actual = 1;
    struct error *problem = error_at(&verdict->problem);
    caveats_each(trace, keep_first, problem);
    error_add_context(problem, "%s is incomplete", trace->path);
    error_add_hint(problem, "record it again, or pass --allow-incomplete to judge what it holds");
}

bool gate_judge(struct gate *gate, const rule_list *rules, struct error *err) {
    static const struct rule of_run = {.kind = RULE_COMPLETE},
                             of_baseline = {.kind = RULE_COMPLETE, .name = "complete baseline"};
    array_each (rule, rules)
        if (!judge(gate, rule, err))
            return false;
    require_complete(gate, gate->run.trace, &of_run);
    require_complete(gate, gate->baseline.trace, &of_baseline);
    array_each (verdict, &gate->verdicts)
        gate->failures += !(*verdict)->has_passed;
    return true;
}
