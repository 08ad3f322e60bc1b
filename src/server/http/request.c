#include "server/http/request.h"

#include "base/os/socket.h"
#include "base/text/json_reader.h"
#include "pages/pages.h"

#include <microhttpd.h>
#include <string.h>
#include <sys/stat.h>

#define HTML_TYPE "text/html; charset=utf-8"

void http_request_free(struct http_request *request) {
    array_free(&request->body);
    array_free(&request->parameters);
    strings_free(&request->texts);
}

static const char *keep(struct http_request *request, const char *text) {
    return strings_get(&request->texts, strings_add(&request->texts, text ? text : ""));
}

static void add_parameter(struct http_request *request, const char *name, const char *value) {
    if (*name && strcmp(name, "token") != 0)
        array_push(&request->parameters,
                   (struct parameter){.name = keep(request, name), .value = keep(request, value)});
}

static enum MHD_Result add_from_url(void *request, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind;
    add_parameter(request, name, value);
    return MHD_YES;
}

static bool refuse_nul(struct error *err) {
    error_usage(err, "the request's body holds a NUL, which no name or value can");
    return error_add_hint(err, "send it in UTF-8, and in a form write a percent sign as %%25");
}

static bool add_from_form(struct http_request *request, char *form, struct error *err) {
    if (strstr(form, "%00"))
        return refuse_nul(err);
    for (char *plus = form; (plus = strchr(plus, '+'));)
        *plus = ' ';
    for (char *value; (value = strsep(&form, "&"));) {
        char *name = strsep(&value, "=");
        MHD_http_unescape(name);
        if (value)
            MHD_http_unescape(value);
        add_parameter(request, name, value);
    }
    return true;
}

static bool is_list_of_values(const struct json_value *list) {
    array_each (item, &list->items)
        if (!item->text || item->kind == JSON_NULL)
            return false;
    return true;
}

static bool add_from_json(struct http_request *request, const char *text, struct error *err) {
    CLEANUP(json_value_free) struct json_value root = {0};
    if (!json_parse(text, &root, err))
        return error_add_context(err, "the request's body");
    array_each (member, &root.items) {
        if (member->kind == JSON_OBJECT || !is_list_of_values(member)) {
            error_usage(err, "\"%s\" is neither a value nor a list of values", member->key);
            return error_add_hint(err, "give a text, a number, true or false, or a list of those");
        }
        if (member->text && member->kind != JSON_NULL)
            add_parameter(request, member->key, member->text);
        array_each (item, &member->items)
            add_parameter(request, member->key, item->text);
    }
    return true;
}

bool http_request_read_parameters(struct http_request *request, struct error *err) {
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_from_url, request);
    array_push(&request->body, 0);
    char *body = (char *)request->body.items;
    if (strlen(body) + 1 != request->body.count)
        return refuse_nul(err);
    if (strcmp(request->method, "POST") != 0)
        return true;
    if (body[strspn(body, " \t\r\n")] == '{')
        return add_from_json(request, body, err);
    return add_from_form(request, body, err);
}

const char *http_request_parameter(const struct http_request *request, const char *name) {
    const char *value = "";
    array_each (parameter, &request->parameters)
        if (strcmp(parameter->name, name) == 0)
            value = parameter->value;
    return value;
}

int http_request_socket(const struct http_request *request) {
    return socket_from_native(
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
            ->connect_fd);
}

void reply_body_begin(struct reply_body *body) {
    body->json = (struct json_writer){.out = text_stream_open(&body->stream)};
}

char *reply_body_end(struct reply_body *body) {
    return text_stream_close(&body->stream);
}

void reply(struct http_request *request, unsigned status, const char *type,
           struct MHD_Response *response) {
    memory_checked(response);
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer"); // URLs hold the token.
    CLEANUP(memory_cleanup)
    char *policy =
        memory_format("%s; frame-ancestors 'none'",
                      strcmp(type, HTML_TYPE) == 0 ? PAGE_APP.policy : "default-src 'none'");
    MHD_add_response_header(response, "Content-Security-Policy", policy);
    request->is_answered = MHD_queue_response(request->connection, status, response) == MHD_YES;
    MHD_destroy_response(response);
}

void reply_with_body(struct http_request *request, unsigned status, const char *type,
                     struct reply_body *body) {
    fputc('\n', body->json.out);
    char *text = reply_body_end(body);
    reply(request, status, type,
          MHD_create_response_from_buffer(body->stream.length, text, MHD_RESPMEM_MUST_FREE));
}

void reply_with_app(struct http_request *request) {
    struct reply_body body;
    reply_body_begin(&body);
    page_begin(body.json.out, &PAGE_APP, "memtrace");
    page_end(body.json.out, &PAGE_APP);
    reply_with_body(request, MHD_HTTP_OK, HTML_TYPE, &body);
}

void reply_with_file(struct http_request *request, const char *type, int fd) {
    struct stat status = {0};
    fstat(fd, &status);
    reply(request, MHD_HTTP_OK, type, MHD_create_response_from_fd64((uint64_t)status.st_size, fd));
}

void reply_with_error(struct http_request *request, unsigned status, const struct error *err) {
    struct reply_body body;
    reply_body_begin(&body);
    json_begin_object(&body.json, NULL);
    json_string(&body.json, "error", err->message);
    json_string(&body.json, "hint", err->hint);
    json_end_object(&body.json);
    reply_with_body(request, status, JSON_TYPE, &body);
}
