// A query, which is one kind of question, and its answer. Each file of engine/queries defines some,
// with the struct that their answers' data has.
#pragma once

#include "analysis/lacks/lacks.h"
#include "base/text/json_writer.h"
#include "engine/view.h"

struct answer;

struct query {
    struct syntax syntax;

    size_t data_bytes; // Of its own struct, which starts as zeros.
    // Fills the data. It reads all that it needs from the traces here, since on meeting damage it
    // is called again, with new data, on their sound parts.
    bool (*find)(struct answer *answer, struct error *err);
    // Writes one value, in a shape of docs/reference/json.md. A list that was sorted on disk can
    // fail.
    bool (*write_json)(const struct answer *answer, struct json_writer *json, struct error *err);
    void (*free_data)(void *data); // Whatever find() returned. May be NULL.

    unsigned aspects; // What its answers rest on, besides ASPECTS_OF_BLOCKS.

    bool gathers_own_lacks;   // Otherwise the answer gets those of each view as that is opened.
    bool opens_own_inputs;    // Otherwise `view` is opened on the first operand before find().
    bool compares_two_inputs; // The second operand names a file too.
    bool applies_own_filters; // Its views are left unfiltered.
    bool checks_whole_file;   // Unless --quick is given.
    bool needs_every_block;   // So a sampled trace will not do.
    bool follows_cursor;      // The UI asks it over and over, so a server keeps its session.
};

typedef ARRAY(struct error) warning_array;

// It borrows the request and the session's traces, so free it before the session's next request.
struct answer {
    const struct query *query;
    const struct request *request;
    struct view *view; // The first that was opened; NULL for a dump.
    void *data;
    // These two are filled also when the request failed.
    lack_list lacks;            // What its inputs are missing that bears on it.
    warning_array warnings;     // All else, such as a filter that matches nothing.
    ARRAY(char *) dump_notices; // What the dumps that were read say besides their objects.

    // For answer_open_view().
    struct trace_cache *cache;
    enum trace_checking checking;
    ARRAY(struct view *) views;
};

void answer_free(struct answer *answer);

// As one line, with the members "lacks" and, if there are any, "query_warnings".
bool answer_write_json(const struct answer *answer, FILE *out, struct error *err);

// For a query's find(). The view is the answer's, which gets the trace's lacks too.
struct view *answer_open_view(struct answer *answer, const char *name, struct error *err);
enum content answer_detect(const struct answer *answer, const char *name);
void answer_warn(struct answer *answer, const char *format, ...) PRINTF_FORMAT(2, 3);
