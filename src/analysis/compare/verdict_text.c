#include "analysis/compare/verdict_text.h"

#include "base/os/os.h"
#include "base/text/units.h"

#include <stdio.h>
#include <string.h>

typedef struct short_text formatter(uint64_t);

static struct short_text format_exact_size(uint64_t bytes) {
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.40s B", format_count(bytes).text);
    return out;
}

// Rounded sizes must not make a failure read as if it were at its limit.
static formatter *formatter_for(const struct verdict *verdict) {
    if (!rule_is_in_bytes(verdict->rule))
        return format_count;
    bool looks_equal =
        strcmp(format_size(verdict->actual).text, format_size(verdict->limit).text) == 0;
    return looks_equal && verdict->actual != verdict->limit ? format_exact_size : format_size;
}

static const char *noun(const struct verdict *verdict) {
    const struct rule *rule = verdict->rule;
    bool is_one = magnitude(verdict->actual) == 1;
    if (rule->kind == RULE_FINDINGS)
        return is_one ? " finding" : " findings";
    if (rule->kind == RULE_GROWTH && rule->measure == MEASURE_COUNT)
        return is_one ? " block" : " blocks";
    if (!rule_is_in_bytes(rule))
        return is_one ? " allocation" : " allocations";
    return rule->kind == RULE_LEAKED      ? " leaked"
           : rule->kind == RULE_LEFT      ? " left"
           : rule->kind == RULE_ALLOCATED ? " allocated"
                                          : "";
}

static void write_growth(FILE *out, const struct verdict *verdict, formatter *format) {
    fprintf(out, "%s%s", format_signed(verdict->actual, format).text, noun(verdict));
    if (verdict->baseline)
        fprintf(out, " (%+.2f%%)",
                (is_negative(verdict->actual) ? -100.0 : 100.0) *
                    (double)magnitude(verdict->actual) / (double)verdict->baseline);
    fprintf(out, " on the baseline's %s%s", format(verdict->baseline).text,
            measure_is_of_live(verdict->rule->measure) && !verdict->rule->at ? " at its peak" : "");
}

static void write_periods(FILE *out, const struct verdict *verdict) {
    const char *what = verdict->rule->is_per_frame ? "frames" : "periods";
    if (verdict->period_count < 2)
        return;
    if (verdict->has_passed)
        fprintf(out, "; so are all %s %s", format_count(verdict->period_count).text, what);
    else
        fprintf(out, "; %s of %s %s exceed%s it", format_count(verdict->failed_periods).text,
                format_count(verdict->period_count).text, what,
                verdict->failed_periods == 1 ? "s" : "");
}

char *verdict_summary(const struct verdict *verdict) {
    const struct rule *rule = verdict->rule;
    if (verdict->problem)
        return memory_format("%s%s", rule->kind == RULE_COMPLETE ? "" : "it matches nothing: ",
                             verdict->problem->message);
    if (verdict->is_unmatched)
        return memory_copy_text("it matches nothing, which it may");
    struct text_stream text;
    FILE *out = text_stream_open(&text);
    formatter *format = formatter_for(verdict);
    if (rule->kind == RULE_GROWTH)
        write_growth(out, verdict, format);
    else
        fprintf(out, "%s%s", format(verdict->actual).text, noun(verdict));
    if (rule->kind == RULE_PEAK || rule->kind == RULE_LIVE)
        fprintf(out, " live at %s", format_seconds(verdict->time_ns).text);
    if (rule->kind == RULE_RSS)
        fprintf(out, " resident at %s", format_seconds(verdict->time_ns).text);
    if (rule->kind == RULE_LEAKED)
        fprintf(out, " in the snapshot at %s", format_seconds(verdict->time_ns).text);
    if (verdict->period_count) {
        CLEANUP(memory_cleanup) char *name = period_name(&verdict->worst);
        fprintf(out, rule->is_per_frame ? " in %s" : " in \"%s\"", name);
        if (!rule->is_per_frame && verdict->period_count > 1)
            fprintf(out, " (period %s)", format_count(verdict->worst.number).text);
    }
    fprintf(out, ", %s the limit of %s", verdict->has_passed ? "within" : "over",
            format(verdict->limit).text);
    if (rule->is_percentage)
        fprintf(out, " (%g%%)", (double)rule->limit / 1e4);
    write_periods(out, verdict);
    if (verdict->process->is_one_of_several)
        fprintf(out, "; the process is %s, in %s", verdict->process->program,
                verdict->process->trace->path);
    return text_stream_close(&text);
}
