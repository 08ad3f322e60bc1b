#include "cli/text/processes.h"

#include "analysis/lacks/processes.h"
#include "analysis/lacks/trace_lacks.h"
#include "base/text/units.h"
#include "cli/text/terminal.h"

#include <string.h>

enum { MOST_ROWS = 10, MOST_LACKS_OF_OTHERS = 10 };

struct process_row {
    const char *path;
    uint64_t events, peak_bytes;
    char ending[24];
};

static struct process_row row_of(const char *path) {
    static const char *const words[ENDING_COUNT] = {
        [ENDING_UNKNOWN] = "unknown",    [ENDING_EXIT] = "exit",
        [ENDING_ABRUPT_EXIT] = "exit",   [ENDING_SIGNAL] = "signal",
        [ENDING_EXEC] = "exec",          [ENDING_STOPPED] = "stopped",
        [ENDING_TRIMMED] = "trimmed",    [ENDING_SHUTDOWN] = "running",
        [ENDING_EXCEPTION] = "exception"};
    struct error err;
    CLEANUP(trace_cleanup) struct trace *trace = trace_open(path, TRACE_CHECK_AS_READ, &err);
    if (!trace)
        return (struct process_row){.path = path, .ending = "unreadable"};
    struct process_row row = {
        .path = path, .events = trace->events, .peak_bytes = trace->peak.bytes};
    enum ending ending = trace_ending(trace);
    unsigned status = trace->catalog.properties[PROPERTY_END_STATUS].number & 0xff;
    bool has_status = ending == ENDING_EXIT || ending == ENDING_ABRUPT_EXIT ||
                      (ending == ENDING_SIGNAL && status);
    int length =
        snprintf(row.ending, sizeof row.ending, has_status ? "%s %u" : "%s", words[ending], status);
    snprintf(row.ending + length, sizeof row.ending - (size_t)length, "%s",
             trace->gaps.count ? ", gaps" : "");
    return row;
}

static int compare_rows(const void *left, const void *right) {
    const struct process_row *a = left, *b = right;
    int order = compare_u64(b->peak_bytes, a->peak_bytes);
    return order ? order : strcmp(a->path, b->path);
}

void text_print_processes(const struct recorder_result *result) {
    CLEANUP(array_cleanup) ARRAY(struct process_row) rows = {0};
    array_each (path, &result->other_paths)
        array_push(&rows, row_of(*path));
    size_t count = rows.count;
    if (count == 0)
        return;
    array_sort(&rows, compare_rows);
    fprintf(
        stderr,
        "memtrace: %s more trace%s, one for each program and forked process:\n%12s %13s  %-10s %s\n",
        format_count(count).text, plural(count), "peak", "events", "ending", "file");
    for (size_t i = 0; i < min_u64(count, MOST_ROWS); i++) {
        const struct process_row *row = &rows.items[i];
        fprintf(stderr, "%12s %13s  %-10s ", format_size(row->peak_bytes).text,
                format_count(row->events).text, row->ending);
        terminal_put_text(stderr, row->path, 0);
        fputc('\n', stderr);
    }
    if (count > MOST_ROWS)
        fprintf(stderr, "  … and %s smaller ones; --only chooses programs\n",
                format_count(count - MOST_ROWS).text);
}

static bool is_news(const struct recorder_result *result, const struct lack *lack) {
    array_each (told, &result->told_lacks.texts)
        if (strcmp(*told, lack->text) == 0)
            return false;
    return true;
}

static void add_lacks_of_other(lack_list *lacks, const struct recorder_result *result,
                               const char *path) {
    struct error shown_in_table;
    CLEANUP(trace_cleanup)
    struct trace *trace = trace_open(path, TRACE_CHECK_AS_READ, &shown_in_table);
    CLEANUP(lacks_free) lack_list own = {0};
    if (trace)
        lacks_of_trace(&own, trace, ASPECTS_ALL);
    array_each (lack, &own) {
        // These are the user's choice for the whole run.
        bool is_chosen = lack->kind == LACK_SAMPLE || lack->kind == LACK_PAUSE ||
                         lack->kind == LACK_TRIMMED_START;
        // Signals end the workers of a server and the writers of pipes. One warning does for all.
        bool is_repeat = lack->kind == LACK_NO_SNAPSHOT && trace_ending(trace) == ENDING_SIGNAL &&
                         lacks_find(lacks, LACK_NO_SNAPSHOT);
        if (is_news(result, lack) && !is_chosen && !is_repeat && lack->kind != LACK_OTHER_PROCESSES)
            lacks_add_copy(lacks, lack, path);
    }
}

void text_print_lacks_of_run(const struct recorder_result *result, const struct trace *first) {
    CLEANUP(lacks_free) lack_list lacks = {0};
    lacks_of_trace(&lacks, first, ASPECTS_ALL);
    // The table shows those, but a user may not know that the program replaced itself.
    if (trace_ending(first) != ENDING_EXEC || trace_is_of_wrapper(first))
        lacks_remove(&lacks, LACK_OTHER_PROCESSES);
    lacks_remove(&lacks, LACK_TRIMMED_START); // That is what --keep is for.
    size_t most = lacks.count + MOST_LACKS_OF_OTHERS;
    array_each (process, &first->other_processes) {
        CLEANUP(memory_cleanup) char *path = other_process_path(first, process, STEM_AS_RECORDED);
        if (!process->is_wrapper && lacks.count < most)
            add_lacks_of_other(&lacks, result, path);
    }
    array_each (lack, &lacks) {
        struct error warning = lack_as_warning(lack);
        if (is_news(result, lack))
            terminal_print_warning(&warning);
    }
}
