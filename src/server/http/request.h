// An HTTP request that has been let in, and the ways to answer it.
#pragma once

#include "base/containers/string_table.h"
#include "base/text/json_writer.h"
#include "server/library/library.h"

struct MHD_Connection;
struct MHD_Response;

struct parameter {
    const char *name, *value;
};

typedef ARRAY(struct parameter) parameter_array;

// Where a command finds the second trace that it reads.
#define OTHER_INPUT_PATH "/proc/self/fd/3"
enum { OTHER_INPUT_FD = 3 };

// One of memtrace's own commands, with the texts that its words borrow.
struct command_line {
    text_array words;
    const char *other_trace; // The name of a second one to read, or NULL.
    bool is_repeated;        // It is asked over and over as a cursor moves.
    struct strings texts;
};

struct request {
    struct MHD_Connection *connection;
    const char *method, *path;
    byte_array body;
    struct upload *upload; // Takes the body instead, unless NULL.

    parameter_array parameters; // From the URL, and from a POST's form or JSON object.
    struct strings texts;
    bool is_answered;
};

void request_free(struct request *request);
bool request_read_parameters(struct request *request, struct error *err);
// The last one of that name, or "".
const char *request_parameter(const struct request *request, const char *name);
int request_socket(const struct request *request);

// Text in memory, for a reply.
struct draft {
    struct json_writer json;
    char *text;
    size_t size;
};

void draft_begin(struct draft *draft);
// The caller frees the text.
char *draft_end(struct draft *draft);

// These take over the response, the draft and the descriptor.
void reply(struct request *request, unsigned status, const char *type,
           struct MHD_Response *response);
void reply_with_draft(struct request *request, unsigned status, const char *type,
                      struct draft *draft);
void reply_with_file(struct request *request, const char *type, int fd);
void reply_with_app(struct request *request);
void reply_with_error(struct request *request, unsigned status, const struct error *err);

#define JSON_TYPE "application/json"
