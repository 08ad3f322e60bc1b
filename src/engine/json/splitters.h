// What splits a heap's free space, alike for traces and dumps.
#pragma once

#include "analysis/space/splitters.h"
#include "engine/json/objects.h"

static inline void json_splitter_members(struct json_writer *json,
                                         const struct splitter *splitter) {
    json_address(json, "address", splitter->address);
    json_unsigned(json, "size", splitter->bytes);
    json_unsigned(json, "free_before", splitter->free_before);
    json_unsigned(json, "free_after", splitter->free_after);
}
