// `memtrace import` and `resolve`.
#include "ingest/import.h"
#include "base/os/file.h"
#include "base/text/units.h"
#include "cli/commands/file/group.h"
#include "cli/query.h"
#include "cli/setup.h"
#include "cli/text/terminal.h"
#include "ingest/names/resolve.h"
#include "trace/write/trim.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool summarise(const struct arguments *arguments, const char *path, struct error *err) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    CLEANUP(trace_cleanup) struct trace *trace = trace_open(path, TRACE_CHECK_AS_READ, err);
    if (!trace)
        return false;
    query_print_caveats(trace);
    if (arguments_has(arguments, OPTION_QUIET))
        return true;
    fprintf(stderr, "memtrace: wrote %s event%s, %s, as ", format_count(trace->events).text,
            plural(trace->events), format_size(trace->file_bytes).text);
    terminal_put_text(stderr, path, 0);
    fputc('\n', stderr);
    return true;
}

static bool copy_trace(const struct input *input, struct output_file *file, struct error *err) {
    CLEANUP(trace_cleanup)
    struct trace *trace = trace_open_fd(input->fd, input->path, TRACE_CHECK_ALL, err);
    if (trace && trace->chunks.state != FILE_WHOLE)
        query_print_caveats(trace);
    return trace && trim_trace(trace, moment_at_start(trace), moment_at_end(trace), file, err);
}

// The trace itself has the warnings.
static void pass_over(const struct error *warning) {
    (void)warning;
}

static bool add_names(const struct input *input, const struct output_file *file,
                      struct symbol_places places, struct error *err) {
    struct resolution resolution = {
        .on_warning = input->kind == INPUT_TRACE ? pass_over : terminal_print_warning};
    return !file->is_regular || (input->kind == INPUT_RAW && !places.executable) ||
           resolve_trace(file->path, places, &resolution, err);
}

bool command_import(const struct arguments *arguments, struct error *err) {
    const char *path = arguments_text(arguments, OPTION_OUTPUT, NULL);
    if (!path) {
        error_usage(err, "`memtrace import` needs a file to write");
        return error_add_hint(err, "add -o FILE");
    }
    signal(SIGXFSZ, SIG_IGN); // A file size limit is then an error that can be explained.
    CLEANUP(setup_free) struct setup setup = {0};
    CLEANUP(input_close) struct input input = {0};
    CLEANUP(output_file_cleanup) struct output_file file = {0};
    return setup_read(&setup, arguments, SETUP_NEEDS_OPTIONS, err) &&
           input_open(&input, arguments->operands.items[0], INPUT_AWAITS_WRITER, err) &&
           output_file_check_differs(path, input.fd, err) && output_file_open(&file, path, err) &&
           (input.kind == INPUT_TRACE ? copy_trace(&input, &file, err)
                                      : input_convert(&input, &file, setup.symbols.places, err)) &&
           add_names(&input, &file, setup.symbols.places, err) && summarise(arguments, path, err);
}

static bool refuse_in_place(const struct input *input, const char *reason, struct error *err) {
    error_set(err, "cannot add names to %s: %s", input->path, reason);
    return error_add_hint(err, "`memtrace import %s -o OUT` writes a trace of it, with names",
                          input->path);
}

// The recording stays until a whole trace can take its place.
static bool replace_raw(struct input *input, struct symbol_places places, struct error *err) {
    if (input_is_being_written(input))
        return refuse_in_place(input, "it is still being recorded", err);
    struct stat status;
    CLEANUP(memory_cleanup) char *path = realpath(input->path, NULL);
    if (!path || fstat(input->fd, &status) != 0)
        return error_from_errno(err, "cannot read %s", input->path);
    CLEANUP(output_file_cleanup) struct output_file file = {0};
    if (!output_file_create_unique(&file, path, err))
        return refuse_in_place(input, "no file can be made beside it", err);
    fchmod(file.fd, status.st_mode & ACCESSPERMS);
    bool is_replaced =
        input_convert(input, &file, places, err) &&
        (!input->had_flaw || refuse_in_place(input, "a part of it is damaged", err)) &&
        (rename(file.path, path) == 0 || error_from_errno(err, "cannot replace %s", path));
    file.is_new = !is_replaced;
    return is_replaced;
}

static void print_progress(struct resolver_progress progress) {
    fprintf(stderr, "progress: %zu/%zu\n", progress.done, progress.total);
}

static bool resolve_in_place(const struct arguments *arguments, const char *path,
                             struct symbol_places places, struct error *err) {
    struct resolution resolution = {.on_warning = terminal_print_warning};
    if (arguments_has(arguments, OPTION_PROGRESS))
        resolution.on_progress = print_progress;
    if (!resolve_trace(path, places, &resolution, err))
        return false;
    if (!arguments_has(arguments, OPTION_QUIET))
        fprintf(stderr, "memtrace: found names for %s frame%s; %s still ha%s none\n",
                format_count(resolution.named).text, plural(resolution.named),
                format_count(resolution.unnamed).text, resolution.unnamed == 1 ? "s" : "ve");
    return true;
}

bool command_resolve(const struct arguments *arguments, struct error *err) {
    const char *path = arguments->operands.items[0];
    signal(SIGXFSZ, SIG_IGN);
    CLEANUP(setup_free) struct setup setup = {0};
    CLEANUP(input_close) struct input input = {0};
    if (!setup_read(&setup, arguments, SETUP_NEEDS_OPTIONS, err) ||
        !input_open(&input, path, INPUT_NEEDS_WRITER, err))
        return false;
    if (!input.is_regular || input.path != path)
        return refuse_in_place(&input, "it is not a file", err);
    if (input.kind == INPUT_RAW)
        return replace_raw(&input, setup.symbols.places, err) && summarise(arguments, path, err);
    if (input.kind == INPUT_TRACE || input.kind == INPUT_UNKNOWN)
        return resolve_in_place(arguments, path, setup.symbols.places, err);
    error_set(err, "%s is a legacy MemTrace file, so it keeps the names that it has", path);
    error_add_hint(
        err,
        "`memtrace import %s -o OUT` finds more, with --symbol-path DIR for Windows or --executable PROGRAM for Linux",
        path);
    if (setup.flags.executable)
        return false;
    terminal_print_warning(err);
    return true;
}
