#include "engine/queries/compare/check.h"

#include "engine/json/verdicts.h"
#include "engine/queries/compare/check_run.h"
#include "engine/request/analysis_options.h"

#include <string.h>

static void free_check(void *data) {
    struct check_answer *check = data;
    gate_free(&check->gate);
    array_each (process, &check->processes) {
        free(process->program);
        free(process->path);
    }
    array_free(&check->processes);
    run_process_close(check->first);
    run_process_close(check->baseline_first);
    array_each (process, &check->others)
        run_process_close(*process);
    array_free(&check->others);
    array_each (budget, &check->budgets)
        budget_free(budget);
    array_free(&check->budgets);
    array_free(&check->rules);
    suppressions_free(&check->suppressions);
}

static bool misused(const char *cause, const char *remedy, struct error *err) {
    error_usage(err, "%s", cause);
    return error_add_hint(err, "%s", remedy);
}

static bool read_flags(struct check_answer *check, const struct request *request,
                       struct error *err) {
    static const struct {
        enum option option;
        enum rule_kind kind;
        bool takes_moment;
    } flags[] = {
        {.option = OPTION_MAX_PEAK, .kind = RULE_PEAK},
        {.option = OPTION_MAX_LIVE, .kind = RULE_LIVE, .takes_moment = true},
        {.option = OPTION_MAX_LEAKED, .kind = RULE_LEAKED, .takes_moment = true},
        {.option = OPTION_MAX_RSS, .kind = RULE_RSS},
        {.option = OPTION_MAX_FINDINGS, .kind = RULE_FINDINGS},
        {.option = OPTION_MAX_GROWTH, .kind = RULE_GROWTH, .takes_moment = true},
    };
    const char *at = request_text(request, OPTION_AT, NULL);
    bool is_moment_used = false;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const char *limit = request_text(request, flags[i].option, NULL);
        if (!limit)
            continue;
        struct rule rule = {.kind = flags[i].kind, .at = flags[i].takes_moment ? at : NULL};
        if ((rule.kind == RULE_GROWTH && !request_measure(request, &rule.measure, err)) ||
            !rule_parse_limit(&rule, limit, err))
            return false;
        is_moment_used |= flags[i].takes_moment;
        array_push(&check->rules, rule);
    }
    if (at && !is_moment_used)
        return misused("--at goes with --max-live, --max-leaked or --max-growth",
                       "in a budget, give the rule \"at\" or \"to\"", err);
    if (request_has(request, OPTION_MEASURE) && !request_has(request, OPTION_MAX_GROWTH))
        return misused("--measure goes with --max-growth", "add that, or leave it out", err);
    return true;
}

static bool read_files(struct check_answer *check, const struct request *request,
                       struct error *err) {
    array_each (path, &request->values[OPTION_BUDGET]) {
        array_push(&check->budgets, (struct budget){0});
        struct budget *budget = array_last(&check->budgets);
        if (!budget_read(budget, *path, err))
            return false;
        array_each (rule, &budget->rules)
            array_push(&check->rules, *rule);
    }
    array_each (path, &request->values[OPTION_SUPPRESSIONS])
        if (!suppressions_read(&check->suppressions, *path, err))
            return false;
    return true;
}

static bool read_rules(struct check_answer *check, const struct request *request,
                       struct error *err) {
    if (!read_flags(check, request, err) || !read_files(check, request, err))
        return false;
    // Filters belong to the rules, which say when they match nothing.
    struct filter_texts filters = request_filters(request);
    bool limits_growth = false, has_baseline = request_has(request, OPTION_BASELINE);
    array_each (rule, &check->rules) {
        rule_inherit_filters(rule, &filters);
        limits_growth |= rule->kind == RULE_GROWTH;
    }
    if (has_baseline && !limits_growth)
        return misused("nothing is compared with the baseline",
                       "add a limit, such as --max-growth 5%", err);
    if (limits_growth && !has_baseline)
        return misused("a limit on growth needs an earlier run to compare with",
                       "add --baseline TRACE", err);
    if (!check->rules.count)
        return misused("`memtrace check` was given no limit",
                       "add one, such as --max-peak 512MiB, --max-findings 0 or --budget FILE",
                       err);
    return true;
}

// Rules that follow each other often have the same one.
static void add_warnings(struct answer *answer, const struct gate *gate) {
    const char *last = "";
    array_each (verdict, &gate->verdicts) {
        const struct error *warning = (*verdict)->warning;
        if (!warning || strcmp(warning->message, last) == 0)
            continue;
        array_push(&answer->warnings, *warning);
        last = warning->message;
    }
    if (gate->killed_without_snapshot)
        answer_warn(answer, "leaks were not judged in %zu child process%s that a signal ended",
                    gate->killed_without_snapshot, gate->killed_without_snapshot == 1 ? "" : "es");
}

static bool find_check(struct answer *answer, struct error *err) {
    struct check_answer *check = answer->data;
    const struct request *request = answer->request;
    struct gate *gate = &check->gate;
    if (!read_rules(check, request, err))
        return false;
    const struct view *baseline = NULL;
    if (request_has(request, OPTION_BASELINE)) {
        baseline = answer_open_view(answer, request_text(request, OPTION_BASELINE, NULL), err);
        if (!baseline)
            return false;
    }
    check->run = answer_open_view(answer, request_operand(request, 0), err);
    if (!check->run)
        return false;
    *gate = (struct gate){.rules = &check->rules,
                          .axes = &check->run->axes,
                          .suppressions = &check->suppressions,
                          .allows_incomplete = request_has(request, OPTION_ALLOW_INCOMPLETE)};
    if ((baseline && !check_baseline(answer, baseline, err)) ||
        !check_run(answer, check->run, err) ||
        !gate_finish(gate, &check->first->subject,
                     baseline ? &check->baseline_first->subject : NULL, err))
        return false;
    add_warnings(answer, gate);
    return true;
}

static void write_processes(struct json_writer *json, const struct check_answer *check) {
    json_begin_array(json, "processes");
    array_each (process, &check->processes) {
        json_begin_object(json, NULL);
        json_string(json, "program", process->program);
        json_unsigned(json, "pid", process->pid);
        json_string(json, "trace", process->path);
        json_unsigned(json, "peak", process->peak_bytes);
        json_bool(json, "judged", process->is_judged);
        json_end_object(json);
    }
    json_end_array(json);
}

static bool write_check(const struct answer *answer, struct json_writer *json, struct error *err) {
    (void)err;
    const struct check_answer *check = answer->data;
    json_begin_object(json, NULL);
    json_bool(json, "passed", check->gate.failures == 0);
    json_bool(json, "complete", gate_is_complete(&check->gate));
    json_verdicts(json, "rules", &check->gate, check->run->tree,
                  request_has(answer->request, OPTION_SORT_TREE));
    write_processes(json, check);
    json_end_object(json);
    return true;
}

const struct query CHECK_QUERY = {
    .syntax = {.name = "check",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(
                   QUERY_OPTIONS, GROUPING_OPTIONS, OPTION_SORT_TREE, OPTION_AT, OPTION_MEASURE,
                   OPTION_MAX_PEAK, OPTION_MAX_RSS, OPTION_MAX_LIVE, OPTION_MAX_LEAKED,
                   OPTION_MAX_FINDINGS, OPTION_MAX_GROWTH, OPTION_SUPPRESSIONS, OPTION_BASELINE,
                   OPTION_BUDGET, OPTION_ONLY, OPTION_ALLOW_INCOMPLETE, OPTION_JUNIT)},
    .data_bytes = sizeof(struct check_answer),
    .find = find_check,
    .write_json = write_check,
    .free_data = free_check,
    .gathers_own_lacks = true,
    .opens_own_inputs = true,
    .applies_own_filters = true,
    .checks_whole_file = true,
};
