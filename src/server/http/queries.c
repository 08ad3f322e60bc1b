#include "server/http/queries.h"

#include "base/os/file.h"
#include "engine/queries/served.h"
#include "inputs/resolve.h"
#include "server/workers/job.h"

static enum outcome run(struct job *job, struct error *err) {
    if (job_run(job, err))
        return OUTCOME_DONE;
    return err->kind == ERROR_USAGE ? OUTCOME_MALFORMED : OUTCOME_FAILED;
}

static enum outcome open_trace(struct http_server *server, const char *name, int *fd,
                               struct error *err) {
    CLEANUP(settings_free) struct settings settings = {0};
    CLEANUP(symbol_setup_free) struct symbol_setup symbols = {0};
    settings_load(&settings, err); // The worker warns of a bad file.
    symbol_setup_make(&symbols, server->symbol_flags, &settings);
    return library_open(server->library, name, symbols.places, fd, err);
}

// Where source files may be read is for whoever starts the server to say, and never for a URL.
static bool add_source_places(const struct http_server *server, struct request *request,
                              struct error *err) {
    static const enum option places[] = {SOURCE_OPTIONS};
    if (!options_include(request->syntax->options, OPTION_SOURCE_DIR))
        return true;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (request_has(request, places[i])) {
            error_usage(err, "a URL cannot say where source files are");
            return error_add_hint(err, "start the server with --%s", OPTIONS[places[i]].name);
        }
        array_copy(&request->values[places[i]], &server->own_flags->values[places[i]]);
    }
    return true;
}

enum outcome queries_answer(struct http_server *server, struct http_request *http,
                            const char *trace_name, const char *query_name, struct error *err) {
    const struct query *query = served_query_find(query_name, err);
    if (!query)
        return OUTCOME_NOT_FOUND;
    CLEANUP(request_free) struct request request = {.syntax = &query->syntax};
    array_push(&request.operands, trace_name);
    array_push(&request.values[OPTION_JSON], "");
    if (!parameters_fill_request(&request, &http->parameters, err) ||
        !add_source_places(server, &request, err))
        return OUTCOME_MALFORMED;

    CLEANUP(fd_cleanup) int fd = -1, other_fd = -1;
    enum outcome outcome = open_trace(server, trace_name, &fd, err);
    if (outcome == OUTCOME_DONE && query->compares_two_inputs)
        outcome = open_trace(server, request_operand(&request, 1), &other_fd, err);
    if (outcome != OUTCOME_DONE)
        return outcome;

    CLEANUP(job_free)
    struct job job = {.request = &request,
                      .input_fds = {fd, other_fd},
                      .input_count = query->compares_two_inputs ? 2 : 1,
                      .client_socket = http_request_socket(http),
                      .is_repeated = served_query_is_repeated(query, &request),
                      .answer_fd = -1};
    outcome = run(&job, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    reply_with_file(http, JSON_TYPE, job.answer_fd);
    job.answer_fd = -1;
    return OUTCOME_DONE;
}

struct resolving {
    struct library *library;
    const char *trace_name;
};

static void report_progress(void *context, struct progress progress) {
    const struct resolving *resolving = context;
    library_report_resolving(resolving->library, resolving->trace_name,
                             (struct naming_progress){.is_under_way = true,
                                                      .done = progress.done,
                                                      .total = progress.total});
}

static void reply_with_warnings(struct http_request *http, const warning_array *warnings) {
    struct reply_body body;
    reply_body_begin(&body);
    json_begin_object(&body.json, NULL);
    json_begin_array(&body.json, "warnings");
    array_each (warning, warnings)
        json_string(&body.json, NULL, warning->message);
    json_end_array(&body.json);
    json_end_object(&body.json);
    reply_with_body(http, OUTCOME_DONE, JSON_TYPE, &body);
}

enum outcome queries_resolve(struct http_server *server, struct http_request *http,
                             const char *trace_name, struct error *err) {
    static const enum option places[] = {PLACE_OPTIONS};
    CLEANUP(request_free) struct request request = {.syntax = &RESOLVE_SYNTAX};
    // The server's own come first, so that a request's single values win.
    for (size_t i = 0; i < COUNT_OF(places); i++)
        array_copy(&request.values[places[i]], &server->own_flags->values[places[i]]);
    if (!parameters_fill_request(&request, &http->parameters, err))
        return OUTCOME_MALFORMED;
    CLEANUP(memory_cleanup) char *path = NULL;
    enum outcome outcome = library_begin_resolving(server->library, trace_name, &path, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    array_push(&request.operands, path);

    // It changes the file, so it goes on to its end even if the client hangs up.
    struct resolving resolving = {.library = server->library, .trace_name = trace_name};
    CLEANUP(job_free)
    struct job job = {.request = &request,
                      .client_socket = -1,
                      .on_progress = report_progress,
                      .context = &resolving,
                      .answer_fd = -1};
    outcome = run(&job, err);
    library_report_resolving(server->library, trace_name,
                             (struct naming_progress){.is_under_way = false});
    if (outcome == OUTCOME_DONE)
        reply_with_warnings(http, &job.warnings);
    return outcome;
}
