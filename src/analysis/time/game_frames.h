// What each of a program's frames allocated. A frame runs from its boundary to the next, and the
// last one to the end.
#pragma once

#include "analysis/select/selection.h"

struct program_frame {
    uint64_t number;
    uint64_t position, time_ns, duration_ns;
    struct amount made;
};

enum frame_order { FRAMES_BY_BYTES, FRAMES_BY_COUNT, FRAMES_BY_TIME };

typedef ARRAY(struct program_frame) frame_list;

bool frame_list_make(frame_list *frames, const struct trace *trace,
                     const struct selection *selection, enum frame_order order, struct error *err);
