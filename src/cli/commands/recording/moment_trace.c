#include "cli/commands/recording/moment_trace.h"

#include "base/text/shell.h"
#include "base/text/units.h"
#include "cli/text/terminal.h"
#include "inputs/setup.h"
#include "record/recorder.h"
#include "trace/read/trace.h"

#include <sys/stat.h>

static void print_summary(const char *path) {
    struct stat status;
    struct error err;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    CLEANUP(trace_cleanup) struct trace *trace = trace_open(path, TRACE_CHECK_AS_READ, &err);
    if (!trace || !trace->snapshots.count)
        return;
    const struct snapshot_entry *snapshot = trace->snapshots.items;
    fprintf(stderr,
            "memtrace: %s in %s block%s; the process stood still for %s\n"
            "memtrace: next, run: memtrace retained ",
            format_size(trace->peak.bytes).text, format_count(snapshot->blocks).text,
            plural(snapshot->blocks), format_duration(snapshot->pause_ns).text);
    CLEANUP(memory_cleanup) char *operand = shell_quote_path(path);
    terminal_put_text(stderr, operand, 0);
    fputc('\n', stderr);
}

bool moment_trace_write(const struct request *request, pid_t pid, struct error *err) {
    CLEANUP(setup_free) struct setup setup = {0};
    if (!setup_read(&setup, request, SETUP_CAN_DO_WITHOUT, terminal_print_warning, err))
        return false;
    struct recorder_request plan = {.pid = pid,
                                    .output_path = request_text(request, OPTION_OUTPUT, NULL),
                                    .recording.places = setup.symbols.places,
                                    .on_warning = terminal_print_warning};
    CLEANUP(recorder_result_free) struct recorder_result result = {0};
    if (!recorder_snapshot(&plan, &result, err))
        return error_add_context(err, "cannot snapshot process %d", (int)pid);
    print_summary(result.trace_path);
    return true;
}
