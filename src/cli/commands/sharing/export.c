// `memtrace export`.
#include "base/os/file.h"
#include "cli/commands/sharing/group.h"
#include "cli/export_runs.h"
#include "cli/query_on.h"
#include "cli/text/terminal.h"
#include "export/parquet/fleet.h"
#include "trace/write/output_file.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define OPTIONS_OF_AXES (OPTION_BIT(BY) | OPTION_BIT(PERSPECTIVE))
#define OPTIONS_OF_PROFILE (OPTIONS_OF_AXES | OPTION_BIT(MEASURE))
#define OPTIONS_OF_RUNS (OPTION_BIT(RUN) | OPTION_BIT(BUILD))

static const struct format {
    const char *name;
    exporter *write;    // NULL for Parquet, which is many files.
    option_set options; // Of those that only some formats take.
    const char *endings[3];
} FORMATS[] = {
    {"pprof", export_pprof, OPTION_BIT(MEASURE), {".pprof", ".pb.gz"}},
    {"folded", export_folded, OPTIONS_OF_PROFILE, {".folded"}},
    {"speedscope", export_speedscope, OPTIONS_OF_PROFILE, {".speedscope.json"}},
    {"massif", export_massif, OPTIONS_OF_AXES, {".massif"}},
    {"heaptrack", export_heaptrack, 0, {".heaptrack", ".heaptrack.zst", ".heaptrack.gz"}},
    {"csv", export_csv, OPTIONS_OF_PROFILE, {".csv", ".csv.gz"}},
    {"parquet", NULL, OPTIONS_OF_RUNS},
    {"html", export_html, 0, {".html"}},
};

struct job {
    const struct format *format;
    const char *output;
    enum measure measure;
    struct fleet_run run;
};

static bool suits_name(const struct format *format, const char *path) {
    for (size_t i = 0; i < COUNT_OF(format->endings) && format->endings[i]; i++)
        if (path_has_ending(path, format->endings[i]))
            return true;
    return false;
}

static bool choose_format(struct job *job, const struct arguments *arguments, struct error *err) {
    const char *names[COUNT_OF(FORMATS) + 1] = {NULL};
    size_t index = COUNT_OF(FORMATS);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        names[i] = FORMATS[i].name;
        index = suits_name(&FORMATS[i], job->output) ? i : index;
    }
    if (!arguments_choice(arguments, OPTION_FORMAT, names, &index, err))
        return false;
    if (index == COUNT_OF(FORMATS)) {
        error_usage(err, "`memtrace export` needs a format");
        return error_add_hint(err, "add --format with %s", OPTIONS[OPTION_FORMAT].help);
    }
    job->format = &FORMATS[index];
    option_set unsuited = (OPTIONS_OF_PROFILE | OPTIONS_OF_RUNS) & ~job->format->options;
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (unsuited >> option & 1 && arguments_has(arguments, option)) {
            error_usage(err, "--%s means nothing to %s", OPTIONS[option].name, job->format->name);
            return error_add_hint(err, "leave it out");
        }
    }
    bool shows_moment =
        job->format->options & OPTION_BIT(MEASURE) || job->format->write == export_html;
    if (shows_moment || !arguments_has(arguments, OPTION_AT) ||
        !arguments_has(arguments, OPTION_TO))
        return true;
    error_usage(err, "--at and --to both say where %s ends", job->format->name);
    return error_add_hint(err, "give one of them");
}

static bool check_output(const struct job *job, const struct arguments *arguments,
                         struct error *err) {
    bool is_stdout = strcmp(job->output, "-") == 0;
    if (job->format->write && arguments->operands.count > 1) {
        error_usage(err, "a %s file holds one trace", job->format->name);
        return error_add_hint(err, "export each by itself; only parquet takes several");
    }
    if (!*job->output || (is_stdout && !job->format->write)) {
        error_usage(err, "%s needs a place to write", job->format->name);
        return error_add_hint(err, "add -o %s", job->format->write ? "FILE" : "DIRECTORY");
    }
    if (is_stdout && job->format->write == export_pprof && isatty(STDOUT_FILENO)) {
        error_usage(err, "a pprof profile is not text");
        return error_add_hint(err, "add -o FILE");
    }
    return true;
}

// Each of --at and --to stands in for the other. Only a page shows more than it ends at.
static bool read_times(struct export *export, const struct job *job, const struct query *query,
                       struct error *err) {
    const char *at = arguments_text(query->arguments, OPTION_AT, NULL);
    const char *to = arguments_text(query->arguments, OPTION_TO,
                                    at && job->format->write != export_html ? at : "end");
    return query_moment(query, arguments_text(query->arguments, OPTION_FROM, "start"),
                        &export->from, err) &&
           query_moment(query, to, &export->to, err) &&
           query_moment(query, at ? at : to, &export->at, err) &&
           moment_check_order(export->from, export->at, err) &&
           moment_check_order(export->at, export->to, err);
}

// The caller frees it.
static char *narrowing_flags(const struct arguments *arguments) {
    const option_set narrowing =
        OPTIONS_OF_FILTERS | OPTION_BIT(AT) | OPTION_BIT(FROM) | OPTION_BIT(TO);
    char *text;
    size_t length;
    FILE *out = memory_checked(open_memstream(&text, &length));
    for (enum option option = 0; option < OPTION_COUNT; option++)
        if (narrowing >> option & 1)
            array_each (value, &arguments->values[option])
                fprintf(out, "%s--%s%s%s", ftell(out) ? " " : "", OPTIONS[option].name,
                        **value ? " " : "", *value);
    fclose(out);
    return memory_checked(text);
}

static void tell(const struct arguments *arguments, const char *verb, const char *name) {
    if (arguments_has(arguments, OPTION_QUIET) || strcmp(name, "-") == 0)
        return;
    fprintf(stderr, "memtrace: %s ", verb);
    terminal_put_text(stderr, name, 0);
    fputc('\n', stderr);
}

static bool write_file(const struct export *export, const struct job *job, struct error *err) {
    enum compression compression =
        job->format->write == export_pprof ? COMPRESSION_GZIP : compression_of_name(job->output);
    CLEANUP(destination_free) struct destination out = {0};
    return destination_open(&out, job->output, compression, err) &&
           job->format->write(export, &out, err) && destination_commit(&out, err);
}

static bool export_trace(struct query *query, void *context, struct error *err) {
    const struct job *job = context;
    struct export export = {query->trace, &query->filters, &query->namer,
                            query_has_grouping(query) ? &query->axes : NULL, job->measure};
    CLEANUP(memory_cleanup) char *narrowing = narrowing_flags(query->arguments);
    export.narrowing = narrowing;
    bool has_replaced = false;
    if (!read_times(&export, job, query, err) ||
        !output_file_check_differs(job->output, query->input_fd, err) ||
        !(job->format->write ? write_file(&export, job, err)
                             : fleet_export(&export, job->run, &has_replaced, err)))
        return false;
    if (job->format->write)
        tell(query->arguments, "wrote", job->output);
    else
        tell(query->arguments, has_replaced ? "replaced the run" : "wrote the run", job->run.name);
    return true;
}

// One bad trace among thousands does not keep the others from being exported.
static bool export_runs(struct job *job, const struct arguments *arguments, struct error *err) {
    CLEANUP(run_names_free) struct run_names names = {0};
    if (!run_names_make(&names, arguments, err))
        return false;
    size_t count = arguments->operands.count, failures = 0;
    for (size_t i = 0; i < count; i++) {
        const char *path = arguments->operands.items[i];
        job->run = (struct fleet_run){job->output, names.runs.items[i], names.builds.items[i]};
        if (query_run_on(arguments, (struct query_on){path, export_trace, job, count > 1}, err))
            continue;
        if (count == 1 || err->kind == ERROR_USAGE)
            return false;
        error_add_context(err, "cannot export %s", path);
        terminal_print_error(err);
        failures++;
    }
    if (failures == 0)
        return true;
    error_set(err, "%zu of %zu traces could not be exported", failures, count);
    return error_add_hint(err, "mend what is said above, and export those again");
}

bool command_export(const struct arguments *arguments, struct error *err) {
    struct job job = {.output = arguments_text(arguments, OPTION_EXPORT_OUTPUT, "-")};
    if (!choose_format(&job, arguments, err) || !check_output(&job, arguments, err) ||
        !arguments_measure(arguments, &job.measure, err))
        return false;
    signal(SIGXFSZ, SIG_IGN); // A file size limit is then an error that can be explained.
    if (!job.format->write)
        return export_runs(&job, arguments, err);
    return query_run_on(arguments,
                        (struct query_on){arguments->operands.items[0], export_trace, &job}, err);
}
