// Reads a small JSON text as people write it: comments and trailing commas are allowed.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"

enum json_kind { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json_value {
    enum json_kind kind;
    char *text; // A string's content, or how a number, a bool or null is written.
    char *key;  // Of an object's member.
    ARRAY(struct json_value) items;
    size_t start, end; // In the text.
    size_t line;
};

enum { JSON_MOST_DEPTH = 32 };

// An error starts with "line N: ". Call json_value_free() whatever this returns.
bool json_parse(const char *text, struct json_value *root, struct error *err);
void json_value_free(struct json_value *value);
