#include "export/junit.h"

#include "analysis/compare/verdict_text.h"
#include "base/os/file.h"
#include "base/text/units.h"
#include "export/escape.h"

#include <string.h>

enum { MOST_CHILDREN = 10, MOST_LINES = 300, MOST_INDENT = 40 };

static const double LEAST_SHARE = 0.02;

static void put_xml(FILE *out, const char *text) {
    CLEANUP(array_cleanup) byte_array line = {0};
    for (const char *at = escape_line(&line, text, ""); *at; at++)
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
}

static void put_attribute(FILE *out, const char *name, const char *value) {
    fprintf(out, " %s=\"", name);
    put_xml(out, value);
    fputc('"', out);
}

static void begin_suite(FILE *out, const char *path, size_t tests, size_t failures, size_t errors) {
    CLEANUP(memory_cleanup)
    char *counts =
        memory_format(" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"", tests, failures, errors);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"memtrace check\"%s>\n"
            "  <testsuite",
            counts);
    put_attribute(out, "name", path);
    fprintf(out, "%s skipped=\"0\" time=\"0\">\n", counts);
}

static void end_suite(FILE *out) {
    fputs("  </testsuite>\n</testsuites>\n", out);
}

static void begin_case(FILE *out, const char *path, const char *name) {
    fputs("    <testcase", out);
    put_attribute(out, "classname", path_base_name(path));
    put_attribute(out, "name", name);
    fputs(" time=\"0\">\n", out);
}

struct listing {
    FILE *out;
    bool is_signed;
    size_t lines;
};

static void list_node(void *context, const struct tree_node *node) {
    struct listing *listing = context;
    struct amount amount = node->amount;
    if (++listing->lines > MOST_LINES)
        return;
    fprintf(
        listing->out, "%11s %12s  %*s",
        (listing->is_signed ? format_signed(amount.bytes, format_size) : format_size(amount.bytes))
            .text,
        (listing->is_signed ? format_signed(amount.count, format_count)
                            : format_count(amount.count))
            .text,
        (int)min_u64(node->depth, MOST_INDENT), "");
    put_xml(listing->out, node->name);
    if (node->is_frame && *node->file) {
        fputs("  ", listing->out);
        put_xml(listing->out, node->file);
        if (node->line_count || node->has_merged_lines)
            fputs(", several lines", listing->out);
        else
            fprintf(listing->out, ":%u", node->line);
    }
    fputc('\n', listing->out);
}

static void write_failure(FILE *out, const struct verdict *verdict, const char *summary,
                          const struct axes *axes) {
    fputs("      <failure", out);
    put_attribute(out, "type", rule_kind_name(verdict->rule->kind));
    put_attribute(out, "message", summary);
    fputc('>', out);
    // Some servers show only the body.
    put_xml(out, summary);
    fputc('\n', out);
    struct listing listing = {.out = out, .is_signed = verdict->tally->is_signed};
    if (verdict->problem)
        put_xml(out, verdict->problem->hint);
    else
        tree_walk(verdict->namer, verdict->tally,
                  (struct tree_options){.axes = axes,
                                        .order = verdict_order(verdict),
                                        .top = MOST_CHILDREN,
                                        .least_share = LEAST_SHARE},
                  (struct tree_visitor){.enter = list_node, .context = &listing});
    if (listing.lines > MOST_LINES)
        fprintf(out, "(%zu more rows)\n", listing.lines - MOST_LINES);
    fputs("</failure>\n", out);
}

static void write_warning(FILE *out, const char *text) {
    fputs("warning: ", out);
    put_xml(out, text);
    fputc('\n', out);
}

void junit_write(FILE *out, const char *path, const struct gate *gate, const lack_list *lacks) {
    begin_suite(out, path, gate->verdicts.count, gate->failures, 0);
    for (size_t i = 0; i < gate->verdicts.count; i++) {
        const struct verdict *verdict = gate->verdicts.items[i];
        CLEANUP(memory_cleanup) char *summary = verdict_summary(verdict);
        begin_case(out, path, verdict->title);
        if (!verdict->has_passed)
            write_failure(out, verdict, summary, gate->axes);
        fputs("      <system-out>", out);
        put_xml(out, summary);
        fputc('\n', out);
        if (verdict->warning)
            write_warning(out, verdict->warning->message);
        fputs("</system-out>\n    </testcase>\n", out);
    }
    fputs("    <system-err>", out);
    array_each (lack, lacks)
        write_warning(out, lack->text);
    fputs("</system-err>\n", out);
    end_suite(out);
}

void junit_write_error(FILE *out, const char *trace_path, const struct error *failure) {
    begin_suite(out, trace_path, 1, 0, 1);
    begin_case(out, trace_path, "check");
    fputs("      <error", out);
    put_attribute(out, "message", failure->message);
    fputc('>', out);
    put_xml(out, failure->hint);
    fputs("</error>\n    </testcase>\n", out);
    end_suite(out);
}
