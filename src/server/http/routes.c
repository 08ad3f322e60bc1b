#include "server/http/routes.h"

#include "server/http/listing.h"
#include "server/http/queries.h"
#include "server/option_check.h"
#include "server/workers/pool.h"
#include "wire/records.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <string.h>

static bool is_method(const struct http_request *request, const char *method) {
    return strcmp(request->method, method) == 0 ||
           (strcmp(method, "GET") == 0 && strcmp(request->method, "HEAD") == 0);
}

// Otherwise it has been answered.
static bool require_method(struct http_request *request, const char *method) {
    if (is_method(request, method))
        return true;
    struct error err;
    error_set(&err, "%s does not take %s", request->path, request->method);
    error_add_hint(&err, "use %s", method);
    reply_with_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, &err);
    return false;
}

static enum outcome mark(struct http_server *server, struct http_request *request, const char *name,
                         struct error *err) {
    const char *label = http_request_parameter(request, "label");
    if (strlen(label) > WIRE_MAX_TEXT) {
        error_usage(err, "a label has at most %d bytes", WIRE_MAX_TEXT);
        return OUTCOME_MALFORMED;
    }
    CLEANUP(memory_cleanup) char *used = NULL;
    enum outcome outcome = library_mark(server->library, name, label, &used, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    struct reply_body body;
    reply_body_begin(&body);
    json_begin_object(&body.json, NULL);
    json_string(&body.json, "label", used);
    json_end_object(&body.json);
    reply_with_body(request, OUTCOME_DONE, JSON_TYPE, &body);
    return OUTCOME_DONE;
}

static enum outcome act(struct http_server *server, struct http_request *request, const char *name,
                        const char *action, struct error *err) {
    if (strcmp(action, "resolve") == 0)
        return queries_resolve(server, request, name, err);
    if (strcmp(action, "mark") == 0)
        return mark(server, request, name, err);
    CLEANUP(memory_cleanup) char *new_name = NULL;
    enum outcome outcome =
        strcmp(action, "stop") == 0
            ? library_stop(server->library, name, err)
            : library_rename(server->library, name, http_request_parameter(request, "name"),
                             &new_name, err);
    if (outcome == OUTCOME_DONE)
        listing_reply_with_one(server, request, new_name ? new_name : name);
    return outcome;
}

static enum outcome delete_trace(struct http_server *server, struct http_request *request,
                                 const char *name, struct error *err) {
    enum outcome outcome = library_delete(server->library, name, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    pool_dismiss(name);
    listing_reply_with_json(server, request);
    return OUTCOME_DONE;
}

static enum outcome download(struct http_server *server, struct http_request *request,
                             const char *name, struct error *err) {
    int fd = -1;
    enum outcome outcome = library_open_original(server->library, name, &fd, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    fcntl(fd, F_SETFL, 0); // libmicrohttpd wants one that blocks.
    reply_with_file(request, "application/octet-stream", fd);
    return OUTCOME_DONE;
}

// `rest` is "NAME" or "NAME/WHAT".
static enum outcome about_trace(struct http_server *server, struct http_request *request,
                                const char *rest, struct error *err) {
    static const char *const actions[] = {"stop", "rename", "mark", "resolve"};
    CLEANUP(memory_cleanup) char *name = memory_format("%.*s", (int)strcspn(rest, "/"), rest);
    const char *slash = strchr(rest, '/');
    const char *what = slash ? slash + 1 : "";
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
        return queries_answer(server, request, name, what, err);
    listing_reply_with_one(server, request, name);
    return OUTCOME_DONE;
}

// `key` is "" for all of them.
static enum outcome about_options(struct http_request *request, const char *key,
                                  struct error *err) {
    enum setting setting;
    if (*key && !setting_find(key, &setting, err))
        return OUTCOME_NOT_FOUND;
    bool is_change = *key && is_method(request, "PUT");
    if (!is_change && !require_method(request, "GET"))
        return OUTCOME_DONE;
    if (is_change && !settings_save(setting, (const char *)request->body.items, option_check, err))
        return err->kind == ERROR_USAGE ? OUTCOME_MALFORMED : OUTCOME_FAILED;
    CLEANUP(settings_free) struct settings settings = {0};
    if (!settings_load(&settings, err))
        return OUTCOME_FAILED;
    struct reply_body body;
    reply_body_begin(&body);
    if (*key)
        setting_write(&body.json, NULL, &settings, setting);
    else
        settings_write(&body.json, &settings);
    reply_with_body(request, OUTCOME_DONE, JSON_TYPE, &body);
    return OUTCOME_DONE;
}

// What follows the prefix and its slash, or NULL.
static const char *below(const char *path, const char *prefix) {
    size_t length = strlen(prefix);
    if (strncmp(path, prefix, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path[length] ? path + length + 1 : "";
}

static enum outcome route(struct http_server *server, struct http_request *request,
                          struct error *err) {
    const char *trace = below(request->path, "/api/traces"),
               *key = below(request->path, "/api/options");
    if (trace && *trace)
        return about_trace(server, request, trace, err);
    if (key)
        return about_options(request, key, err);
    bool is_events = strcmp(request->path, "/api/events") == 0;
    if (!trace && !is_events && strcmp(request->path, "/") != 0) {
        error_set(err, "there is nothing at %s", request->path);
        error_add_hint(err, "the API starts at /api/traces");
        return OUTCOME_NOT_FOUND;
    }
    if (!require_method(request, "GET"))
        return OUTCOME_DONE;
    if (trace)
        listing_reply_with_json(server, request);
    else if (is_events)
        listing_reply_with_events(server, request);
    else
        reply_with_app(request);
    return OUTCOME_DONE;
}

void routes_answer(struct http_server *server, struct http_request *request) {
    struct error err;
    enum outcome outcome = route(server, request, &err);
    if (outcome != OUTCOME_DONE)
        reply_with_error(request, outcome, &err);
}
