// Turns a trace into the player's commands as it reads it, so that memory follows the live set.
#pragma once

#include "analysis/replay/commands.h"
#include "analysis/replay/plan.h"

struct script_sink {
    void *context;
    bool (*send)(void *context, const struct player_command *commands, size_t count,
                 struct error *err);
};

// What a COMMAND_MEASURE is for.
struct measuring_point {
    uint64_t time_ns;
    const struct split_reading *reading; // NULL at the end of a step.
};

// It starts as zeros, and is the same for every run of one plan.
struct script_facts {
    ARRAY(struct measuring_point) points;
    uint64_t most_written_bytes; // Of live blocks: no allocator can do with less.
};

// How many slots and threads the commands may use.
uint64_t script_slot_count(const struct replay_plan *plan);
uint64_t script_thread_count(const struct replay_plan *plan);

// With no `send`, it only finds the facts. Free their points whatever this returns.
bool script_run(const struct replay_plan *plan, struct script_sink sink, struct script_facts *facts,
                struct error *err);
