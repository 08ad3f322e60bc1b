// Puts a request to the engine, with the files that it names and the saved options, and prints the
// answer and its warnings. Every command that reads a trace or a dump goes through here.
#pragma once

#include "engine/answer.h"

struct question {
    const struct query *query;
    // Unless NULL, comes first: for what a command does besides printing, such as writing a file.
    bool (*use)(const struct answer *answer, void *context, struct error *err);
    void *context;
    // Not called with --json. May be NULL.
    bool (*print_text)(const struct answer *answer, struct error *err);
    uint64_t text_top;    // The rows that the text has without --top, if the query limits them.
    uint64_t text_points; // Likewise for --points.
};

bool ask(const struct request *request, struct question question, struct error *err);
