// The names that one block takes along a list of axes, spelled out in full from the cast.
#pragma once

#include "analysis/names/frame_names.h"
#include "analysis/tree/axes.h"
#include "base/containers/string_table.h"
#include "support/subject.h"

struct plain_step {
    const char *name;
    bool is_frame;
    const char *file;
    uint32_t line;
    const char *module;
    size_t class_rank; // For a size or a lifetime: larger for a larger one. Otherwise 0.
    unsigned distance; // Of a frame, from the own code of the user.
};

typedef ARRAY(struct plain_step) plain_path;

struct plain_naming {
    const struct run *run;
    struct hiding hiding;
    struct strings names; // Those that had to be put together.
};

// Hides a random few functions and unresolved frames.
void plain_naming_init(struct plain_naming *naming, struct subject *subject);
void plain_naming_free(struct plain_naming *naming);

void plain_path_append(plain_path *path, struct plain_naming *naming, const struct axis *axis,
                       const struct plain_block *block);

// The number of bits in a value.
uint16_t plain_class(uint64_t value);

// The pattern that matches one line of a frame, and no other line but those with the same one.
const char *plain_pattern_of(const struct cast_frame *frame, size_t level);

// One of the names in AXES.
const char *plain_any_axis(struct random *random);
