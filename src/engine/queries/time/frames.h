// `frames`: the game frames that allocate most.
#pragma once

#include "analysis/time/game_frames.h"
#include "engine/answer.h"

struct frames_answer {
    game_frame_list frames; // All of them, in the order that was asked for.
    struct interval shown;  // By --skip and --top.
};

extern const struct query FRAMES_QUERY;
