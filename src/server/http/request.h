// An HTTP request, and the ways to answer it.
#pragma once

#include "base/containers/string_table.h"
#include "base/os/os.h"
#include "base/text/json_writer.h"
#include "engine/request/parameters.h"
#include "server/library/library.h"

struct MHD_Connection;
struct MHD_Response;

struct http_request {
    struct MHD_Connection *connection;
    const char *method, *path; // NULL until the headers are in.
    const char *url_end;       // Where it ended as it came, before it was decoded.
    bool has_nul_in_url, has_slash_in_name;
    byte_array body;
    struct upload *upload; // Takes the body instead, unless NULL.

    parameter_array parameters; // From the URL, and from a POST's form or JSON object.
    struct strings texts;
    bool is_answered;
};

void http_request_free(struct http_request *request);
bool http_request_read_parameters(struct http_request *request, struct error *err);
// The last one of that name, or "".
const char *http_request_parameter(const struct http_request *request, const char *name);
int http_request_socket(const struct http_request *request);

// Text in memory, for a reply. It must not move while it is written.
struct reply_body {
    struct json_writer json;
    struct text_stream stream;
};

void reply_body_begin(struct reply_body *body);
// The caller frees the text.
char *reply_body_end(struct reply_body *body);

// These take over the response, the body and the descriptor.
void reply(struct http_request *request, unsigned status, const char *type,
           struct MHD_Response *response);
void reply_with_body(struct http_request *request, unsigned status, const char *type,
                     struct reply_body *body);
void reply_with_file(struct http_request *request, const char *type, int fd);
void reply_with_app(struct http_request *request);
void reply_with_error(struct http_request *request, unsigned status, const struct error *err);

#define JSON_TYPE "application/json"
