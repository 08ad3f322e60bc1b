#include "analysis/compare/gate.h"

#include "analysis/findings/findings.h"
#include "analysis/lacks/caveats.h"
#include "analysis/objects/snapshot/leaks.h"
#include "analysis/select/moment.h"
#include "analysis/select/scan.h"
#include "base/text/units.h"

#include <string.h>

// A rule on one trace.
struct hearing {
    const struct gate *gate;
    struct gate_trace subject;
    struct filters filters;
    struct periods periods;
    bool is_unmatched; // The failure is that the rule matches nothing.
};

static void hearing_free(struct hearing *hearing) {
    filters_free(&hearing->filters);
    periods_free(&hearing->periods);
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

static struct error *note_in(struct error **place) {
    return *place ? *place : (*place = memory_zeroed(1, sizeof **place));
}

static bool has_filters(const struct filter_texts *texts) {
    return texts->heaps.count || texts->threads.count || texts->scopes.count ||
           texts->functions.count || texts->min_size || texts->max_size || texts->allocated ||
           texts->freed;
}

static bool note_any(void *found, const struct block_rows *rows, const u32_array *selected,
                     struct error *err) {
    (void)rows, (void)selected;
    *(bool *)found = true;
    return error_set(err, "one block is enough");
}

static bool check_selects_a_block(struct hearing *hearing, struct error *err) {
    const struct trace *trace = hearing->subject.trace;
    bool is_found = false;
    if (!scan_blocks(trace, &hearing->filters.selection, 0, note_any, &is_found, err))
        return is_found;
    hearing->is_unmatched = true;
    error_set(err, "no block of %s passes the rule's filters", trace->path);
    return error_add_hint(err, "try them one by one on `memtrace allocations`");
}

static bool open_hearing(struct hearing *hearing, const struct rule *rule, struct error *err) {
    struct filters *filters = &hearing->filters;
    bool is_compiled = filters_compile(filters, hearing->subject.trace, &rule->filters, err);
    if (is_compiled && filters->has_warning)
        *err = filters->warning;
    if ((hearing->is_unmatched = !is_compiled || filters->has_warning))
        return false;
    return rule->kind == RULE_FINDINGS || !has_filters(&rule->filters) ||
           check_selects_a_block(hearing, err);
}

static bool judge_periods(struct hearing *hearing, const struct rule *rule, struct verdict *verdict,
                          struct error *err) {
    const struct trace *trace = hearing->subject.trace;
    const struct periods *periods = &hearing->periods;
    if ((hearing->is_unmatched =
             !periods_find(&hearing->periods, trace, rule, hearing->filters.heaps, err)))
        return false;
    size_t count = periods->list.count, worst = 0;
    CLEANUP(memory_cleanup) struct reading *readings = memory_zeroed(count, sizeof *readings);
    if (!readings_take(readings, trace, &hearing->filters, rule->kind, periods, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        verdict->failed_periods += readings[i].value > rule->limit;
        worst = readings[i].value > readings[worst].value ? i : worst;
    }
    verdict->period_count = rule->from || rule->to || rule->is_per_frame ? count : 0;
    verdict->worst = periods->list.items[worst];
    verdict->actual = readings[worst].value;
    verdict->time_ns = readings[worst].time_ns;
    if (periods->unclosed)
        error_set(note_in(&verdict->warning),
                  "the period that begins at the last \"%s\" never ends, and was not judged",
                  periods->unclosed);
    return readings_explain(&verdict->own_tally, trace, &hearing->filters, rule->kind,
                            &verdict->worst, readings[worst], err);
}

static bool find_moment(struct hearing *hearing, const char *text, struct moment *moment,
                        struct error *err) {
    hearing->is_unmatched = !moment_parse(hearing->subject.trace, text ? text : "end",
                                          hearing->filters.heaps, moment, err);
    return !hearing->is_unmatched;
}

static bool judge_leaks(struct hearing *hearing, const struct rule *rule, struct verdict *verdict,
                        struct error *err) {
    const struct trace *trace = hearing->subject.trace;
    struct moment at;
    const struct snapshot_entry *entry;
    CLEANUP(leaks_free) struct leaks leaks = {.all.keys = verdict->own_tally.keys};
    if (!find_moment(hearing, rule->at, &at, err) || !(entry = snapshot_before(trace, at, err)) ||
        !leaks_find(&leaks, trace, entry, &hearing->filters.selection, hearing->gate->suppressions,
                    err))
        return false;
    verdict->own_tally = leaks.all;
    leaks.all = (struct tally){0};
    verdict->actual = tally_total(&verdict->own_tally).bytes;
    verdict->time_ns = entry->time_ns;
    return true;
}

// In the tree, a finding's kind takes the place of a heap.
static bool judge_findings(struct hearing *hearing, struct verdict *verdict, struct error *err) {
    CLEANUP(findings_free) struct findings findings = {0};
    if (!trace_require_every_block(hearing->subject.trace, "a limit on findings", err) ||
        !findings_make(&findings, hearing->subject.trace, &hearing->filters, FINDINGS_MOST_KEPT,
                       err))
        return false;
    array_each (finding, &findings.kept) {
        uint64_t size = finding->has_block ? finding->life.block.size : 0;
        struct group_key key = {namer_extra_site(hearing->subject.namer,
                                                 finding_kind_phrase(finding->kind),
                                                 finding->stack),
                                finding->thread, .size_class = power_class(size)};
        tally_add_group(&verdict->own_tally, key, (struct amount){size, 1});
    }
    verdict->actual = findings.total;
    verdict->time_ns = hearing->subject.trace->end_ns;
    return true;
}

// One side of a comparison: at its peak, unless the rule names a moment or counts what was made.
static bool measure_side(struct hearing *hearing, const struct rule *rule, struct verdict *side,
                         struct error *err) {
    static const enum rule_kind kinds[MEASURE_KINDS] = {[MEASURE_BYTES] = RULE_LIVE,
                                                        [MEASURE_COUNT] = RULE_LIVE,
                                                        [MEASURE_ALLOCATIONS] = RULE_ALLOCATIONS,
                                                        [MEASURE_ALLOCATED] = RULE_ALLOCATED};
    struct rule part = {measure_is_of_live(rule->measure) && !rule->at ? RULE_PEAK
                                                                       : kinds[rule->measure],
                        .at = rule->at};
    if (!judge_periods(hearing, &part, side, err))
        return false;
    side->actual = measure_of(rule->measure, tally_total(&side->own_tally));
    return true;
}

static bool judge_growth(struct hearing *hearing, const struct rule *rule, struct verdict *verdict,
                         struct error *err) {
    const struct gate *gate = hearing->gate;
    CLEANUP(hearing_free) struct hearing earlier = {gate, gate->baseline};
    CLEANUP(verdict_free) struct verdict before = {.own_tally.keys = verdict->own_tally.keys};
    if (!measure_side(hearing, rule, verdict, err))
        return false;
    if (!(open_hearing(&earlier, rule, err) && measure_side(&earlier, rule, &before, err)) &&
        !(earlier.is_unmatched && rule->may_match_nothing && err->kind == ERROR_FAILURE)) {
        hearing->is_unmatched = earlier.is_unmatched;
        return error_add_context(err, "in the baseline");
    }
    verdict->baseline = before.actual;
    verdict->actual -= before.actual;
    if (rule->is_percentage) {
        __uint128_t share = (__uint128_t)before.actual * rule->limit / 1000000;
        verdict->limit = share > UINT64_MAX ? UINT64_MAX : (uint64_t)share;
    }
    merger_init(&verdict->merger, gate->axes);
    merger_compare(&verdict->merger, (struct merger_input){gate->baseline.namer, &before.own_tally},
                   (struct merger_input){gate->run.namer, &verdict->own_tally});
    verdict->namer = &verdict->merger.namer;
    verdict->tally = &verdict->merger.tally;
    return true;
}

static bool hear(struct hearing *hearing, const struct rule *rule, struct verdict *verdict,
                 struct error *err) {
    if (!open_hearing(hearing, rule, err))
        return false;
    switch (rule->kind) {
    case RULE_LEAKED:
        return judge_leaks(hearing, rule, verdict, err);
    case RULE_FINDINGS:
        return judge_findings(hearing, verdict, err);
    case RULE_GROWTH:
        return judge_growth(hearing, rule, verdict, err);
    default:
        return judge_periods(hearing, rule, verdict, err);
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
        error_set(note_in(&verdict->warning), "the trace has no allocation at all");
    else if (trace->positions.from || trace_ending(trace) == ENDING_TRIMMED)
        error_set(note_in(&verdict->warning), "the trace holds only %s to %s of the run",
                  format_seconds(trace->start_ns).text, format_seconds(trace->end_ns).text);
}

static bool judge(struct gate *gate, const struct rule *rule, struct error *err) {
    struct verdict *verdict = add_verdict(gate, rule);
    CLEANUP(hearing_free) struct hearing hearing = {gate, gate->run};
    if (hear(&hearing, rule, verdict, err)) {
        verdict->has_passed = verdict->actual <= verdict->limit ||
                              (rule->kind == RULE_GROWTH && is_negative(verdict->actual));
        warn_of_blind_spots(gate->run.trace, verdict);
        return true;
    }
    if (!hearing.is_unmatched || err->kind != ERROR_FAILURE)
        return error_add_context(err, "cannot check %s", verdict->title);
    verdict->is_unmatched = true;
    verdict->actual = 0;
    verdict->own_tally.groups.count = 0;
    verdict->has_passed = rule->may_match_nothing;
    if (!verdict->has_passed)
        *note_in(&verdict->problem) = *err;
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
    struct error *problem = note_in(&verdict->problem);
    caveats_each(trace, keep_first, problem);
    error_add_context(problem, "%s is incomplete", trace->path);
    error_add_hint(problem, "record it again, or pass --allow-incomplete to judge what it holds");
}

bool gate_judge(struct gate *gate, const rule_list *rules, struct error *err) {
    static const struct rule of_run = {RULE_COMPLETE},
                             of_baseline = {RULE_COMPLETE, "complete baseline"};
    array_each (rule, rules)
        if (!judge(gate, rule, err))
            return false;
    require_complete(gate, gate->run.trace, &of_run);
    require_complete(gate, gate->baseline.trace, &of_baseline);
    array_each (verdict, &gate->verdicts)
        gate->failures += !(*verdict)->has_passed;
    return true;
}
