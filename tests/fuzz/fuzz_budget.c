// Any bytes, as a budget. What is accepted is judged on $MEMTRACE_FUZZ_TRACE, against itself.
#include "support.h"

#include "analysis/compare/budget.h"
#include "base/text/encoding.h"
#include "engine/json/verdicts.h"
#include "export/junit.h"
#include "trace/read/trace.h"

#include <string.h>

static struct trace *trace;
static FILE *nowhere;

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    struct error err;
    const char *path = getenv("MEMTRACE_FUZZ_TRACE");
    REQUIRE(path && (trace = trace_open(path, TRACE_CHECK_ALL, &err)));
    REQUIRE((nowhere = fopen("/dev/null", "w")));
    return 0;
}

static void check_verdicts(const struct gate *gate) {
    array_each (each, &gate->verdicts) {
        const struct verdict *verdict = *each;
        if (verdict->problem)
            continue;
        struct amount total = tally_total(verdict->tally);
        REQUIRE(verdict->actual == (rule_is_in_bytes(verdict->rule) ? total.bytes : total.count));
        REQUIRE(verdict->rule->kind != RULE_GROWTH || verdict->actual == 0);
    }
    json_verdicts(&(struct json_writer){nowhere}, NULL, gate, (struct tree_options){gate->axes},
                  false);
    junit_write(nowhere, trace->path, gate, &gate->run_lacks);
}

static void judge(const rule_list *rules) {
    static const struct axes axes = {{{AXIS_HEAP}, {AXIS_THREAD}, {AXIS_STACK}}, 3};
    struct error err = {0};
    CLEANUP(namer_free) struct namer namer = {.names.catalog = &trace->catalog};
    struct gate_process run = {
        .trace = trace, .namer = &namer, .program = "game", .baseline_program = "game"};
    struct gate_process baseline = run;
    struct suppressions suppressions = {0};
    struct gate gate = {.rules = rules, .axes = &axes, .suppressions = &suppressions};
    if (gate_add_baseline(&gate, &baseline, &err) && gate_add_process(&gate, &run, &err) &&
        gate_finish(&gate, &run, &baseline, &err))
        check_verdicts(&gate);
    else
        REQUIRE(*err.message && *err.hint);
    gate_free(&gate);
    lacks_free(&run.lacks);
    lacks_free(&baseline.lacks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error err = {0};
    CLEANUP(memory_cleanup) char *text = text_decode((const char *)data, size, &err);
    CLEANUP(budget_free) struct budget budget = {0};
    if (text && budget_parse(&budget, text, &err))
        judge(&budget.rules);
    else
        REQUIRE(strncmp(err.message, "line ", strlen("line ")) == 0 && *err.hint);
    return 0;
}
