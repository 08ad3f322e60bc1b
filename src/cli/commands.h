// The commands, in the one table that dispatch and help both read.
#pragma once

#include "cli/arguments.h"

enum { EXIT_USAGE = 2 };

struct query;

struct command {
    const char *name;
    const char *operands;
    size_t least_operands, most_operands;
    const char *summary;
    const char *description;
    const char *examples; // One to a line.
    uint64_t options;
    // A command either runs by itself and returns its exit status...
    int (*run)(const struct arguments *arguments);
    // ...or does something that can fail...
    bool (*act)(const struct arguments *arguments, struct error *err);
    // ...or answers a question about the trace that its first operand names.
    bool (*answer)(struct query *query, struct error *err);
    bool checks_whole_file;
};

extern const struct command COMMANDS[];
extern const size_t COMMAND_COUNT;

int command_record(const struct arguments *arguments);
bool command_report(struct query *query, struct error *err);
bool command_info(struct query *query, struct error *err);
bool command_timeline(struct query *query, struct error *err);
bool command_heap(struct query *query, struct error *err);
bool command_allocations(struct query *query, struct error *err);
bool command_delta(struct query *query, struct error *err);
bool command_blocks(struct query *query, struct error *err);
bool command_search(struct query *query, struct error *err);
bool command_findings(struct query *query, struct error *err);
bool command_trim(struct query *query, struct error *err);
bool command_frames(struct query *query, struct error *err);
bool command_fragmentation(struct query *query, struct error *err);
bool command_rss(struct query *query, struct error *err);
bool command_mark(const struct arguments *arguments, struct error *err);
bool command_import(const struct arguments *arguments, struct error *err);
bool command_resolve(const struct arguments *arguments, struct error *err);
bool command_open(const struct arguments *arguments, struct error *err);
bool command_serve(const struct arguments *arguments, struct error *err);
bool command_options(const struct arguments *arguments, struct error *err);
