#include "analysis/compare/gate.h"

#include "analysis/compare/judge.h"

#include <string.h>

static void verdicts_free(verdict_list *verdicts) {
    array_each (verdict, verdicts)
        verdict_destroy(*verdict);
    array_free(verdicts);
}

void gate_free(struct gate *gate) {
    verdicts_free(&gate->verdicts);
    verdicts_free(&gate->baselines);
    lacks_free(&gate->run_lacks);
    lacks_free(&gate->baseline_lacks);
}

static void keep_worse(struct verdict **kept, struct verdict *verdict) {
    if (verdict_is_worse(verdict, *kept)) {
        verdict_destroy(*kept);
        *kept = verdict;
    } else {
        verdict_destroy(verdict);
    }
}

// A server and its forked workers have one name, and are not each other's measure.
static struct verdict **find_baseline(const struct gate *gate, const struct rule *rule,
                                      const struct gate_process *process) {
    array_each (each, &gate->baselines) {
        const struct gate_process *earlier = (*each)->process;
        if ((*each)->rule == rule && strcmp(earlier->program, process->baseline_program) == 0 &&
            (earlier->inherited_until == 0) == (process->inherited_until == 0))
            return each;
    }
    return NULL;
}

// A program that the baseline lacks, or in which the rule matches nothing, grows from nothing. But
// a rule that matches nowhere in the baseline is a mistake, and is returned as one.
static const struct verdict *choose_baseline(const struct gate *gate, const struct rule *rule,
                                             const struct gate_process *process) {
    struct verdict **paired = find_baseline(gate, rule, process);
    if (paired && !(*paired)->is_unmatched)
        return *paired;
    const struct verdict *unmatched = NULL;
    array_each (each, &gate->baselines) {
        if ((*each)->rule != rule)
            continue;
        if (!(*each)->is_unmatched)
            return NULL;
        unmatched = *each;
    }
    return rule->may_match_nothing ? NULL : unmatched;
}

bool gate_add_baseline(struct gate *gate, struct gate_process *process, struct error *err) {
    array_each (rule, gate->rules) {
        if (rule->kind != RULE_GROWTH)
            continue;
        struct judgement judgement = {.rule = rule,
                                      .process = process,
                                      .axes = gate->axes,
                                      .bearing_lacks = &gate->baseline_lacks};
        struct verdict *verdict = judge_baseline(&judgement, err);
        if (!verdict)
            return false;
        struct verdict **rival = find_baseline(gate, rule, process);
        if (rival)
            keep_worse(rival, verdict);
        else
            array_push(&gate->baselines, verdict);
    }
    return true;
}

bool gate_add_process(struct gate *gate, struct gate_process *process, struct error *err) {
    bool lacks_snapshot = false;
    for (size_t i = 0; i < gate->rules->count; i++) {
        const struct rule *rule = &gate->rules->items[i];
        struct judgement judgement = {.rule = rule,
                                      .process = process,
                                      .axes = gate->axes,
                                      .suppressions = gate->suppressions,
                                      .before = choose_baseline(gate, rule, process),
                                      .bearing_lacks = &gate->run_lacks};
        struct verdict *verdict = judge_process(&judgement, err);
        if (!verdict)
            return false;
        lacks_snapshot |= verdict->lacks_snapshot;
        if (i < gate->verdicts.count)
            keep_worse(&gate->verdicts.items[i], verdict);
        else
            array_push(&gate->verdicts, verdict);
    }
    if (lacks_snapshot && trace_ending(process->trace) == ENDING_SIGNAL)
        gate->killed_without_snapshot++;
    return true;
}

static bool any_is_about(const verdict_list *verdicts, const struct gate_process *process) {
    array_each (verdict, verdicts)
        if ((*verdict)->process == process)
            return true;
    return false;
}

bool gate_uses(const struct gate *gate, const struct gate_process *process) {
    return any_is_about(&gate->verdicts, process) || any_is_about(&gate->baselines, process);
}

static void require_complete(struct gate *gate, const struct rule *rule,
                             const struct gate_process *first, const lack_list *lacks) {
    if (gate->allows_incomplete || lacks->count == 0)
        return;
    struct verdict *verdict = verdict_create(rule, first, gate->axes);
    verdict->actual = 1;
    verdict->problem = memory_zeroed(1, sizeof *verdict->problem);
    error_set(verdict->problem, "%s is incomplete: %s", first->trace->path, lacks->items[0].text);
    error_add_hint(verdict->problem,
                   "record it again, or pass --allow-incomplete to judge what it holds");
    array_push(&gate->verdicts, verdict);
}

bool gate_finish(struct gate *gate, const struct gate_process *run,
                 const struct gate_process *baseline, struct error *err) {
    static const struct rule of_run = {.kind = RULE_COMPLETE},
                             of_baseline = {.kind = RULE_COMPLETE, .name = "complete baseline"};
    array_each (verdict, &gate->verdicts) {
        if (!(*verdict)->lacks_snapshot)
            continue;
        *err = *(*verdict)->problem;
        return error_add_context(err, "cannot check %s", (*verdict)->title);
    }
    require_complete(gate, &of_run, run, &gate->run_lacks);
    require_complete(gate, &of_baseline, baseline, &gate->baseline_lacks);
    array_each (verdict, &gate->verdicts)
        gate->failures += !(*verdict)->has_passed;
    return true;
}
