// The commands that answer a question about one trace.
#pragma once

#include "cli/commands.h"

extern const struct command_group QUERY_COMMANDS;

bool command_report(struct query *query, struct error *err);
bool command_info(struct query *query, struct error *err);
bool command_timeline(struct query *query, struct error *err);
bool command_moment(struct query *query, struct error *err);
bool command_heap(struct query *query, struct error *err);
bool command_allocations(struct query *query, struct error *err);
bool command_delta(struct query *query, struct error *err);
bool command_growth(struct query *query, struct error *err);
bool command_blocks(struct query *query, struct error *err);
bool command_search(struct query *query, struct error *err);
bool command_findings(struct query *query, struct error *err);
bool command_frames(struct query *query, struct error *err);
bool command_fragmentation(struct query *query, struct error *err);
bool command_rss(struct query *query, struct error *err);
