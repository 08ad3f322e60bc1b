#include "cli/query.h"

#include "analysis/lacks/caveats.h"
#include "base/os/file.h"
#include "cli/commands.h"
#include "cli/setup.h"
#include "cli/text/terminal.h"
#include "cli/tree_flags.h"
#include "ingest/import.h"
#include <signal.h>
#include <string.h>

enum { SLOW_TO_CONVERT_BYTES = 100 << 20 };

static void query_free(struct query *query) {
    branch_free(&query->branch);
    map_free(&query->expanded);
    filters_free(&query->filters);
    if (query->warmth) {
        query->warmth->namer = query->namer;
        return;
    }
    namer_free(&query->namer);
    trace_close(query->trace);
}

bool query_moment(const struct query *query, const char *text, struct moment *moment,
                  struct error *err) {
    return moment_parse(query->trace, text, query->filters.heaps, moment, err);
}

uint64_t query_top(const struct query *query, uint64_t for_text) {
    return query->is_json || arguments_has(query->arguments, OPTION_TOP) ? query->tree.top
                                                                         : for_text;
}

// `path` may be NULL.
static void print_caveat(void *path, const struct error *caveat) {
    struct error warning = *caveat;
    if (path)
        error_add_context(&warning, "%s", (const char *)path);
    terminal_print_warning(&warning);
}

void query_print_caveats(const struct trace *trace) {
    caveats_each(trace, print_caveat, NULL);
}

static bool read_filters(struct query *query, text_array hidden, struct error *err) {
    const struct arguments *arguments = query->arguments;
    const text_array *values = arguments->values;
    struct filter_texts texts = {values[OPTION_HEAP],
                                 values[OPTION_THREAD],
                                 values[OPTION_SCOPE],
                                 values[OPTION_IN],
                                 arguments_text(arguments, OPTION_MIN_SIZE, NULL),
                                 arguments_text(arguments, OPTION_MAX_SIZE, NULL),
                                 arguments_text(arguments, OPTION_ALLOCATED, NULL),
                                 arguments_text(arguments, OPTION_FREED, NULL)};
    query->namer.names.catalog = &query->trace->catalog;
    query->namer.names.hiding =
        (struct hiding){hidden, arguments_has(arguments, OPTION_ALL_FRAMES)};
    query->branch =
        (struct branch){&query->namer, &query->axes, query->tree.under, query->tree.match};
    if (!filters_compile(&query->filters, query->trace, &texts, err))
        return false;
    // A command that prints no tree takes the part of one as a filter.
    if (arguments->command->options & OPTION_BIT(ALONG))
        branch_narrow(&query->branch, &query->filters.selection);
    return true;
}

// The file that was named, opened once however often the question is asked.
struct source {
    struct setup setup;
    text_array hidden;
    struct input input;
    int converted_fd;
    struct warmth *warmth; // May be NULL.
};

static void source_free(struct source *source) {
    setup_free(&source->setup);
    array_free(&source->hidden);
    input_close(&source->input);
    fd_cleanup(&source->converted_fd);
}

static void list_hidden(struct source *source, const struct arguments *arguments) {
    const struct settings *settings = &source->setup.settings;
    array_each (pattern, &arguments->values[OPTION_HIDE])
        array_push(&source->hidden, *pattern);
    if (!arguments_has(arguments, OPTION_ALL_FRAMES) &&
        strcmp(settings_value(settings, SETTING_HIDES_SYMBOLS)->text, "true") == 0)
        array_each (pattern, &settings_value(settings, SETTING_HIDDEN_SYMBOLS)->items)
            array_push(&source->hidden, pattern->text);
}

static bool source_open(struct source *source, const struct arguments *arguments,
                        struct error *err) {
    struct input *input = &source->input;
    if (!setup_read(&source->setup, arguments, SETUP_CAN_DO_WITHOUT, err) ||
        !input_open(input, arguments->operands.items[0], INPUT_NEEDS_WRITER, err))
        return false;
    list_hidden(source, arguments);
    if (input->kind == INPUT_TRACE || input->kind == INPUT_UNKNOWN)
        return true;

    if (input->size_bytes > SLOW_TO_CONVERT_BYTES)
        fputs("memtrace: converting the recording; `memtrace import` would do that once for all\n",
              stderr);
    signal(SIGXFSZ, SIG_IGN); // A file size limit is then an error that can be explained.
    return (source->converted_fd =
                input_convert_to_temporary(input, source->setup.symbols.places, err)) >= 0;
}

static bool open_trace(struct query *query, const struct source *source,
                       enum trace_checking checking, struct error *err) {
    int fd = source->converted_fd >= 0 ? source->converted_fd : source->input.fd;
    struct warmth *warmth = source->warmth;
    if (!warmth || checking != TRACE_CHECK_AS_READ)
        return (query->trace = trace_open_fd(fd, source->input.path, checking, err)) != NULL;
    struct hiding hiding = {source->hidden, arguments_has(query->arguments, OPTION_ALL_FRAMES)};
    if (!warmth_renew(warmth, fd, source->input.path, hiding, err))
        return false;
    query->warmth = warmth;
    query->trace = warmth->trace;
    query->namer = warmth->namer;
    query->tree.outlines = &warmth->outlines;
    return true;
}

static bool check_sampling(const struct query *query, struct error *err) {
    const struct arguments *arguments = query->arguments;
    const char *what = arguments->command->needs_every_block             ? arguments->command->name
                       : arguments_has(arguments, OPTION_TEMPORARY)      ? "--temporary"
                       : arguments_has(arguments, OPTION_REALLOC_CHAINS) ? "--realloc-chains"
                                                                         : NULL;
    return !what || trace_require_every_block(query->trace, what, err);
}

static bool attempt(const struct arguments *arguments, struct source *source,
                    enum trace_checking checking, struct error *err) {
    CLEANUP(query_free)
    struct query query = {arguments, .is_json = arguments_has(arguments, OPTION_JSON),
                          .json = {stdout}};
    if (!tree_flags_read(arguments, &query.axes, &query.expanded, &query.tree, err) ||
        !arguments_count(arguments, OPTION_SKIP, &query.skip, err) ||
        (!source->input.path && !source_open(source, arguments, err)))
        return false;
    query.input_fd = source->input.fd;
    if (!open_trace(&query, source, checking, err) || !check_sampling(&query, err))
        return false;
    bool is_answered =
        read_filters(&query, source->hidden, err) && arguments->command->answer(&query, err);
    if (is_answered && query.is_json)
        putchar('\n');
    char *path = query.names_trace_in_warnings ? query.trace->path : NULL;
    // A cut may also be why a mark or a time was not found.
    if (is_answered || (err->kind == ERROR_FAILURE && query.trace->chunks.state != FILE_WHOLE))
        caveats_each(query.trace, print_caveat, path);
    if (is_answered && query.filters.has_warning)
        print_caveat(path, &query.filters.warning);
    return is_answered;
}

bool query_run(const struct arguments *arguments, struct error *err) {
    return query_run_warm(arguments, NULL, err);
}

bool query_run_warm(const struct arguments *arguments, struct warmth *warmth, struct error *err) {
    CLEANUP(source_free) struct source source = {.converted_fd = -1, .warmth = warmth};
    if (!arguments->command->checks_whole_file || arguments_has(arguments, OPTION_QUICK)) {
        if (attempt(arguments, &source, TRACE_CHECK_AS_READ, err))
            return true;
        if (err->kind != ERROR_DAMAGED)
            return false;
    }
    return attempt(arguments, &source, TRACE_CHECK_ALL, err);
}
