// `memtrace record`.
#include "base/os/clock.h"
#include "base/text/units.h"
#include "cli/commands/recording/group.h"
#include "cli/text/processes.h"
#include "cli/text/run.h"
#include "cli/text/terminal.h"
#include "inputs/setup.h"
#include "record/linux/recorder.h"
#include "wire/system.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MIN_KEEP_BYTES = 64 << 10 };

static const uint64_t MOST_SAMPLE_BYTES = UINT64_C(4) << 30;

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

static bool refuse(const char *message, const char *hint, struct error *err) {
    error_usage(err, "%s", message);
    return error_add_hint(err, "%s", hint);
}

static bool read_processes(const struct request *request, struct recorder_request *plan,
                           struct error *err) {
    const text_array *only = &request->values[OPTION_ONLY];
    bool is_first_only = only->count == 1 && strcmp(*only->items, "first") == 0,
         attaches = request_has(request, OPTION_PID);
    uint64_t pid = 0;
    if (!request_count(request, OPTION_PID, &pid, err) ||
        !request_duration(request, OPTION_DURATION, &plan->duration_ns, err))
        return false;
    if (attaches == (request->operands.count != 0))
        return refuse("record needs either a program or --pid",
                      "usage: memtrace record [FLAG...] [--] PROGRAM [ARGUMENT...]", err);
    if (attaches && (pid == 0 || pid > INT32_MAX))
        return refuse("--pid takes a process id", "`pidof NAME` finds one", err);
    if (attaches && (only->count || request_has(request, OPTION_SNAPSHOT)))
        return refuse("--only and --snapshot need a program that is recorded from its start",
                      "leave them out, or start it with `memtrace record -- PROGRAM`", err);
    if (request_has(request, OPTION_DURATION) && (!attaches || !plan->duration_ns))
        return refuse("--duration goes with --pid, and is more than 0",
                      "to end a program after a time, run memtrace under `timeout`", err);
    plan->pid = (pid_t)pid;
    plan->programs = is_first_only ? (text_array){0} : *only;
    plan->pool.follows_forks = !is_first_only && !attaches;
    return true;
}

static bool read_thinning(const struct request *request, struct pool_options *pool,
                          struct error *err) {
    pool->is_paused = request_has(request, OPTION_PAUSED);
    if (!request_size(request, OPTION_SAMPLE, &pool->sample_bytes, err))
        return false;
    if (request_has(request, OPTION_SAMPLE) && pool->sample_bytes - 1 >= MOST_SAMPLE_BYTES)
        return refuse("--sample takes 1 byte to 4 GiB", "512k suits most programs", err);
    return !request_has(request, OPTION_SNAPSHOT) || (!pool->sample_bytes && !pool->is_paused) ||
           refuse("a snapshot needs every block", "leave out --sample and --paused", err);
}

static bool read_plan(const struct request *request, struct recorder_request *plan,
                      struct error *err) {
    static const char *const policies[] = {"wait", "drop", NULL};
    static const char *const clocks[] = {"auto", "shared", NULL};
    static const char *const occasions[] = {"exit", NULL};
    size_t drops = 0, shares_clock = 0;
    struct pool_options *pool = &plan->pool;
    *pool =
        (struct pool_options){POOL_DEFAULT_RING_BYTES, POOL_DEFAULT_WAIT_SECONDS * NS_PER_SECOND,
                              !request_has(request, OPTION_NO_FREE_STACKS)};
    if (!request_choice(request, OPTION_WHEN_FULL, policies, &drops, err) ||
        !request_choice(request, OPTION_CLOCK, clocks, &shares_clock, err) ||
        !request_choice(request, OPTION_SNAPSHOT, occasions, &(size_t){0}, err) ||
        !request_duration(request, OPTION_MAX_WAIT, &pool->max_wait_ns, err) ||
        !request_size(request, OPTION_RING_SIZE, &pool->ring_bytes, err) ||
        !request_size(request, OPTION_KEEP, &plan->recording.keep_bytes, err) ||
        !read_processes(request, plan, err) || !read_thinning(request, pool, err))
        return false;
    if (plan->collector && (plan->output_path || request_has(request, OPTION_KEEP))) {
        error_usage(err,
                    "with --connect the collector makes the file, so -o and --keep do not apply");
        return error_add_hint(err, "leave out one or the other");
    }
    pool->max_wait_ns = drops ? 0 : pool->max_wait_ns;
    pool->use_shared_clock = shares_clock || !system_counters_agree();
    pool->takes_snapshots = !plan->collector;
    pool->wants_snapshot_at_exit = request_has(request, OPTION_SNAPSHOT);
    if (pool->wants_snapshot_at_exit && plan->collector) {
        error_set(err,
                  "no snapshot will be taken: with --connect, only the collector knows the blocks");
        error_add_hint(err, "record to a file with -o");
        terminal_print_warning(err);
    }
    if (request_has(request, OPTION_KEEP) && plan->recording.keep_bytes < MIN_KEEP_BYTES) {
        error_usage(err, "--keep %s is too small for a trace",
                    request_text(request, OPTION_KEEP, ""));
        return error_add_hint(err, "give at least 64k; a bare number is bytes");
    }
    return true;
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
    text_print_caveats(trace);
    if (request_has(request, OPTION_QUIET))
        return;
    text_print_processes(result);

    fprintf(
        stderr, "memtrace: %s event%s in %s, peak %s, trace %s\nmemtrace: next, run: memtrace %s ",
        format_count(trace->events).text, plural(trace->events),
        format_duration(trace->end_ns - trace->start_ns).text, format_size(trace->peak.bytes).text,
        format_size(trace->file_bytes).text, trace->snapshots.count ? "leaks" : "report");
    terminal_put_text(stderr, path, 0);
    fputc('\n', stderr);
}

static void print_warnings(const struct recorder_request *plan,
                           const struct recorder_result *result) {
    struct error warning;
    if (result->keep_bytes > plan->recording.keep_bytes) {
        error_set(&warning,
                  "--keep %s cannot hold two checkpoints of the live blocks with events after "
                  "them, so up to %s was used",
                  format_size(plan->recording.keep_bytes).text,
                  format_size(result->keep_bytes).text);
        error_add_hint(&warning, "raise --keep");
        terminal_print_warning(&warning);
    }
    if (result->lacks_names) {
        error_set(&warning, "interrupted, so some frames have no names");
        error_add_hint(&warning, "`memtrace resolve` finds the rest");
        terminal_print_warning(&warning);
    }
}

int command_record(const struct request *request) {
    CLEANUP(setup_free) struct setup setup = {0};
    struct recorder_request plan = {
        .arguments = (char *const *)request->operands.items,
        .output_path = request_text(request, OPTION_OUTPUT, NULL),

        .collector = request_text(request, OPTION_CONNECT, NULL),
        .on_failure = terminal_print_error,
        .on_warning = terminal_print_warning,
        .on_waiting = request_has(request, OPTION_QUIET) ? hide_waiting : show_waiting,
        .on_progress = request_has(request, OPTION_QUIET) ? hide_progress : show_progress};
    struct error err;
    if (!read_plan(request, &plan, &err) ||
        !setup_read(&setup, request, SETUP_CAN_DO_WITHOUT, terminal_print_warning, &err)) {
        terminal_print_error(&err);
        return EXIT_USAGE;
    }
    plan.recording.places = setup.symbols.places;
    CLEANUP(recorder_result_free) struct recorder_result result = {0};
    (plan.pid ? recorder_attach : recorder_launch)(&plan, &result);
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
