#include "server/http/routes.h"

#include "base/os/file.h"
#include "server/http/listing.h"
#include "server/workers/child.h"
#include "server/workers/residents.h"
#include "wire/records.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <string.h>

static bool is_method(const struct request *request, const char *method) {
    return strcmp(request->method, method) == 0 ||
           (strcmp(method, "GET") == 0 && strcmp(request->method, "HEAD") == 0);
}

// Otherwise it has been answered.
static bool require_method(struct request *request, const char *method) {
    if (is_method(request, method))
        return true;
    struct error err;
    error_set(&err, "%s does not take %s", request->path, request->method);
    error_add_hint(&err, "use %s", method);
    reply_with_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, &err);
    return false;
}

static void command_line_free(struct command_line *line) {
    array_free(&line->words);
    strings_free(&line->texts);
}

// `trace` is its first operand.
static enum outcome spell(struct http_server *server, const struct request *request,
                          const char *command, const char *trace, struct command_line *line,
                          struct child *child, struct error *err) {
    CLEANUP(array_cleanup) text_array operands = {0};
    enum outcome outcome =
        server->spell_command(server, command, &request->parameters, line, &operands, err);
    array_each (word, &line->words)
        array_push(&child->arguments, *word);
    array_push(&child->arguments, "--");
    array_push(&child->arguments, trace);
    array_each (word, &operands)
        array_push(&child->arguments, *word);
    return outcome;
}

static enum outcome query(struct http_server *server, struct request *request, const char *name,
                          const char *command, struct error *err) {
    CLEANUP(command_line_free) struct command_line line = {0};
    CLEANUP(child_free)
    struct child child = {.watched_fd = request_socket(request), .name = name, .output_fd = -1};
    enum outcome outcome = spell(server, request, command, "-", &line, &child, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    CLEANUP(settings_free) struct settings settings = {0};
    CLEANUP(symbol_setup_free) struct symbol_setup symbols = {0};
    settings_load(&settings, err); // The query itself warns of a bad file.
    symbol_setup_make(&symbols, server->symbol_flags, &settings);
    CLEANUP(fd_cleanup) int fd = -1, other_fd = -1;
    outcome = library_open(server->library, name, symbols.places, &fd, err);
    if (outcome == OUTCOME_DONE && line.other_trace)
        outcome = library_open(server->library, line.other_trace, symbols.places, &other_fd, err);
    child.input_fd = fd;
    child.other_fd = other_fd;
    child.other_name = line.other_trace;
    child.is_repeated = line.is_repeated;
    if (outcome != OUTCOME_DONE || (outcome = child_run(&child, err)) != OUTCOME_DONE)
        return outcome;
    reply_with_file(request, JSON_TYPE, child.output_fd);
    child.output_fd = -1;
    return OUTCOME_DONE;
}

static enum outcome resolve(struct http_server *server, struct request *request, const char *name,
                            struct error *err) {
    CLEANUP(memory_cleanup) char *path = NULL;
    CLEANUP(command_line_free) struct command_line line = {0};
    CLEANUP(child_free)
    struct child child = {.input_fd = -1,
                          .watched_fd = -1,
                          .name = name,
                          .progress_to = server->library,
                          .output_fd = -1};
    enum outcome outcome;
    if ((outcome = library_path(server->library, name, &path, err)) != OUTCOME_DONE ||
        (outcome = spell(server, request, "resolve", path, &line, &child, err)) != OUTCOME_DONE)
        return outcome;
    library_report_resolving(server->library, name, (struct naming_progress){true});
    outcome = child_run(&child, err);
    library_report_resolving(server->library, name, (struct naming_progress){false});
    if (outcome != OUTCOME_DONE)
        return outcome;
    static const char label[] = "warning: ";
    struct draft draft;
    draft_begin(&draft);
    json_begin_object(&draft.json, NULL);
    json_begin_array(&draft.json, "warnings");
    for (char *rest = (char *)child.messages.items, *message; (message = strsep(&rest, "\n"));)
        if (strncmp(message, label, strlen(label)) == 0)
            json_string(&draft.json, NULL, message + strlen(label));
    json_end_array(&draft.json);
    json_end_object(&draft.json);
    reply_with_draft(request, OUTCOME_DONE, JSON_TYPE, &draft);
    return OUTCOME_DONE;
}

static enum outcome mark(struct http_server *server, struct request *request, const char *name,
                         struct error *err) {
    const char *label = request_parameter(request, "label");
    if (strlen(label) > WIRE_MAX_TEXT) {
        error_usage(err, "a label has at most %d bytes", WIRE_MAX_TEXT);
        return OUTCOME_MALFORMED;
    }
    CLEANUP(memory_cleanup) char *used = NULL;
    enum outcome outcome = library_mark(server->library, name, label, &used, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    struct draft draft;
    draft_begin(&draft);
    json_begin_object(&draft.json, NULL);
    json_string(&draft.json, "label", used);
    json_end_object(&draft.json);
    reply_with_draft(request, OUTCOME_DONE, JSON_TYPE, &draft);
    return OUTCOME_DONE;
}

static enum outcome act(struct http_server *server, struct request *request, const char *name,
                        const char *action, struct error *err) {
    if (strcmp(action, "resolve") == 0)
        return resolve(server, request, name, err);
    if (strcmp(action, "mark") == 0)
        return mark(server, request, name, err);
    CLEANUP(memory_cleanup) char *new_name = NULL;
    enum outcome outcome = strcmp(action, "stop") == 0
                               ? library_stop(server->library, name, err)
                               : library_rename(server->library, name,
                                                request_parameter(request, "name"), &new_name, err);
    if (outcome == OUTCOME_DONE)
        listing_reply_with_one(server, request, new_name ? new_name : name);
    return outcome;
}

static enum outcome delete_trace(struct http_server *server, struct request *request,
                                 const char *name, struct error *err) {
    enum outcome outcome = library_delete(server->library, name, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    residents_dismiss(name);
    listing_reply_with_json(server, request);
    return OUTCOME_DONE;
}

static enum outcome download(struct http_server *server, struct request *request, const char *name,
                             struct error *err) {
    int fd = -1;
    enum outcome outcome = library_open_original(server->library, name, &fd, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    fcntl(fd, F_SETFL, 0); // libmicrohttpd wants one that blocks.
    reply_with_file(request, "application/octet-stream", fd);
    return OUTCOME_DONE;
}

// `rest` is "NAME" or "NAME/WHAT".
static enum outcome about_trace(struct http_server *server, struct request *request,
                                const char *rest, struct error *err) {
    static const char *const actions[] = {"stop", "rename", "mark", "resolve"};
    CLEANUP(memory_cleanup) char *name = memory_format("%.*s", (int)strcspn(rest, "/"), rest);
    const char *what = rest + strlen(name) + (rest[strlen(name)] == '/');
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (strcmp(what, actions[i]) == 0)
            return require_method(request, "POST") ? act(server, request, name, what, err)
                                                   : OUTCOME_DONE;
    if (!*what && is_method(request, "DELETE"))
        return delete_trace(server, request, name, err);
    if (!require_method(request, "GET"))
        return OUTCOME_DONE;
    if (strcmp(what, "file") == 0)
        return download(server, request, name, err);
    if (*what)
        return query(server, request, name, what, err);
    listing_reply_with_one(server, request, name);
    return OUTCOME_DONE;
}

// `key` is "" for all of them.
static enum outcome about_options(struct request *request, const char *key, struct error *err) {
    enum setting setting;
    if (*key && !setting_find(key, &setting, err))
        return OUTCOME_NOT_FOUND;
    bool is_change = *key && is_method(request, "PUT");
    if (!is_change && !require_method(request, "GET"))
        return OUTCOME_DONE;
    if (is_change && !settings_save(setting, (const char *)request->body.items, err))
        return err->kind == ERROR_USAGE ? OUTCOME_MALFORMED : OUTCOME_FAILED;
    CLEANUP(settings_free) struct settings settings = {0};
    if (!settings_load(&settings, err))
        return OUTCOME_FAILED;
    struct draft draft;
    draft_begin(&draft);
    if (*key)
        setting_write(&draft.json, NULL, &settings, setting);
    else
        settings_write(&draft.json, &settings);
    reply_with_draft(request, OUTCOME_DONE, JSON_TYPE, &draft);
    return OUTCOME_DONE;
}

static void serve_app(struct http_server *server, struct request *request) {
    (void)server;
    reply_with_app(request);
}

// What follows the prefix and its slash, or NULL.
static const char *below(const char *path, const char *prefix) {
    size_t length = strlen(prefix);
    if (strncmp(path, prefix, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static enum outcome route(struct http_server *server, struct request *request, struct error *err) {
    const char *trace = below(request->path, "/api/traces"),
               *key = below(request->path, "/api/options");
    if (trace && *trace)
        return about_trace(server, request, trace, err);
    if (key)
        return about_options(request, key, err);
    __typeof__(listing_reply_with_json) *list = trace ? listing_reply_with_json
                                                : strcmp(request->path, "/api/events") == 0
                                                    ? listing_reply_with_events
                                                : strcmp(request->path, "/") == 0 ? serve_app
                                                                                  : NULL;
    if (list && require_method(request, "GET"))
        list(server, request);
    error_set(err, "there is nothing at %s", request->path);
    error_add_hint(err, "the API starts at /api/traces");
    return list ? OUTCOME_DONE : OUTCOME_NOT_FOUND;
}

void routes_answer(struct http_server *server, struct request *request) {
    struct error err;
    enum outcome outcome = route(server, request, &err);
    if (outcome != OUTCOME_DONE)
        reply_with_error(request, outcome, &err);
}
