// The game frames and the marks on either side of a moment, for stepping through a trace.
#pragma once

#include "analysis/select/moment.h"

#define NO_GAME_FRAME UINT64_MAX

// A mark, and which of those with its name it is, from 1. `mark` is NULL for none.
struct numbered_mark {
    const struct mark *mark;
    uint64_t occurrence;
};

struct landmarks {
    uint64_t game_frame; // The one under way.
    uint64_t previous_game_frame, next_game_frame;
    struct numbered_mark previous_mark, next_mark;
};

bool landmarks_around(const struct trace *trace, struct moment moment, struct landmarks *found,
                      struct error *err);
