// The text of the lines that hold most of a tally, for `report`.
#pragma once

#include "base/text/json_writer.h"
#include "engine/view.h"

struct quote {
    struct text_id path;
    uint32_t line;
    char *text; // Without its indentation.
    enum code_state state;
};

typedef ARRAY(struct quote) quote_array;

void quotes_free(quote_array *quotes);

// Adds those of the tally's `top` lines by bytes whose source is found, unless they are there
// already.
bool quotes_add(quote_array *quotes, const struct view *view, const struct tally *tally,
                uint64_t top, struct error *err);

void json_quotes(struct json_writer *json, const char *key, const struct catalog *catalog,
                 const quote_array *quotes);
