// The commands that answer a question about one trace.
#pragma once

#include "cli/command.h"

extern const struct command_group QUERY_COMMANDS;

bool command_report(const struct request *request, struct error *err);
bool command_info(const struct request *request, struct error *err);
bool command_timeline(const struct request *request, struct error *err);
bool command_moment(const struct request *request, struct error *err);
bool command_heap(const struct request *request, struct error *err);
bool command_allocations(const struct request *request, struct error *err);
bool command_delta(const struct request *request, struct error *err);
bool command_growth(const struct request *request, struct error *err);
bool command_source(const struct request *request, struct error *err);
bool command_blocks(const struct request *request, struct error *err);
bool command_search(const struct request *request, struct error *err);
bool command_findings(const struct request *request, struct error *err);
bool command_frames(const struct request *request, struct error *err);
bool command_fragmentation(const struct request *request, struct error *err);
bool command_rss(const struct request *request, struct error *err);
bool command_replay(const struct request *request, struct error *err);
