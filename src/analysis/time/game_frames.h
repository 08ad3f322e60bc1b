// What each of a program's game frames allocated. One runs from its boundary to the next, and the
// last one to the end.
#pragma once

#include "analysis/select/selection.h"

struct game_frame {
    uint64_t number;
    uint64_t position, time_ns, duration_ns;
    struct amount made;
};

enum game_frame_order { GAME_FRAMES_BY_BYTES, GAME_FRAMES_BY_COUNT, GAME_FRAMES_BY_TIME };

typedef ARRAY(struct game_frame) game_frame_list;

bool game_frame_list_make(game_frame_list *frames, const struct trace *trace,
                          const struct selection *selection, enum game_frame_order order,
                          struct error *err);
