// `memtrace record`.
#include "analysis/lacks/processes.h"
#include "base/text/shell.h"
#include "base/text/units.h"
#include "cli/commands/recording/group.h"
#include "cli/commands/recording/record_flags.h"
#include "cli/text/processes.h"
#include "cli/text/terminal.h"
#include "inputs/setup.h"
#include "record/recorder.h"

#include <sys/stat.h>
#include <unistd.h>

// Names that are found within a few reports are not worth a line.
enum { SILENT_REPORTS = 3 };

static void show_progress(struct resolver_progress progress) {
    static unsigned reports;
    if (++reports <= SILENT_REPORTS)
        return;
    bool is_done = progress.done == progress.total;
    if (!isatty(STDERR_FILENO)) {
        if (reports == SILENT_REPORTS + 1 && !is_done)
            fprintf(stderr, "memtrace: finding names for %s frames\n",
                    format_count(progress.total - progress.done).text);
        return;
    }
    fputs("\r\033[K", stderr);
    if (!is_done)
        fprintf(stderr, "memtrace: finding names, %s of %s frames (Ctrl-C skips the rest)",
                format_count(progress.done).text, format_count(progress.total).text);
    fflush(stderr);
}

static void hide_progress(struct resolver_progress progress) {
    (void)progress;
}

static void show_waiting(const char *text) {
    fprintf(stderr, "memtrace: %s\n", text);
}

static void hide_waiting(const char *text) {
    (void)text;
}

static void print_summary(const struct request *request, const struct recorder_result *result) {
    const char *path = result->trace_path;
    struct stat status;
    struct error err;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    CLEANUP(trace_cleanup) struct trace *trace = trace_open(path, TRACE_CHECK_AS_READ, &err);
    if (!trace) {
        terminal_print_warning(&err);
        return;
    }
    text_print_lacks_of_run(result, trace);
    if (request_has(request, OPTION_QUIET))
        return;
    text_print_processes(result);

    fprintf(
        stderr, "memtrace: %s event%s in %s, peak %s, trace %s\nmemtrace: next, run: memtrace %s ",
        format_count(trace->events).text, plural(trace->events),
        format_duration(trace->end_ns - trace->start_ns).text, format_size(trace->peak.bytes).text,
        format_size(trace->file_bytes).text, trace->snapshots.count ? "leaks" : "report");
    const struct other_process *largest = largest_other_process(trace);
    CLEANUP(memory_cleanup)
    char *main_path = trace_is_of_wrapper(trace) && largest
                          ? other_process_path(trace, largest, STEM_AS_RECORDED)
                          : memory_copy_text(path);
    CLEANUP(memory_cleanup) char *operand = shell_quote_path(main_path);
    terminal_put_text(stderr, operand, 0);
    fputc('\n', stderr);
}

static void print_warnings(const struct recorder_request *plan,
                           const struct recorder_result *result) {
    struct error warning;
    if (result->keep_bytes > plan->recording.keep_bytes) {
        error_set(
            &warning,
            "--keep %s cannot hold two checkpoints of each running process's live blocks with "
            "events after them, so up to %s was used",
            format_size(plan->recording.keep_bytes).text, format_size(result->keep_bytes).text);
        error_add_hint(&warning, "raise --keep");
        terminal_print_warning(&warning);
    }
    if (result->lacks_names) {
        error_set(&warning, "interrupted, so some frames have no names");
        error_add_hint(&warning, "`memtrace resolve` finds the rest");
        terminal_print_warning(&warning);
    }
}

static void plan_free(struct recorder_request *plan) {
    hook_list_free(&plan->hooks);
}

int command_record(const struct request *request) {
    CLEANUP(setup_free) struct setup setup = {0};
    CLEANUP(plan_free)
    struct recorder_request plan = {
        .arguments = (char *const *)request->operands.items,
        .output_path = request_text(request, OPTION_OUTPUT, NULL),
        .collector = request_text(request, OPTION_CONNECT, NULL),
        .on_failure = terminal_print_error,
        .on_warning = terminal_print_warning,
        .on_waiting = request_has(request, OPTION_QUIET) ? hide_waiting : show_waiting,
        .on_progress = request_has(request, OPTION_QUIET) ? hide_progress : show_progress};
    struct error err;
    if (!record_flags_read(request, &plan, &err) || !recorder_check(&plan, &err) ||
        !setup_read(&setup, request, SETUP_CAN_DO_WITHOUT, terminal_print_warning, &err)) {
        terminal_print_error(&err);
        return EXIT_USAGE;
    }
    plan.recording.places = setup.symbols.places;
    CLEANUP(recorder_result_free) struct recorder_result result = {0};
    if (plan.pid)
        recorder_attach(&plan, &result);
    else
        recorder_launch(&plan, &result);
    if (result.trace_path) {
        print_warnings(&plan, &result);
        print_summary(request, &result);
    }
    if (result.traces_sent == 1)
        plan.on_waiting("the collector has the trace");
    else if (result.traces_sent && !request_has(request, OPTION_QUIET))
        fprintf(stderr, "memtrace: the collector has %zu traces\n", result.traces_sent);
    return result.status;
}
