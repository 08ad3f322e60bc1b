// Reads the rules of a budget file, as docs/reference/ci.md describes it.
#pragma once

#include "analysis/compare/rule.h"
#include "base/text/json_reader.h"

enum { BUDGET_MOST_RULES = 1000 };

// It starts as zeros. The rules borrow from the rest.
struct budget {
    rule_list rules;
    struct json_value root;
    ARRAY(text_array) lists;
    struct strings names;
};

// An error starts with "line N: ". Call budget_free() whatever these return.
bool budget_parse(struct budget *budget, const char *text, struct error *err);
bool budget_read(struct budget *budget, const char *path, struct error *err);
void budget_free(struct budget *budget);
