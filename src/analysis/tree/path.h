// The path of names that a group of blocks takes along a list of axes, a step at a time.
#pragma once

#include "analysis/names/frame_names.h"
#include "analysis/names/stack_descent.h"
#include "analysis/tree/axes.h"
#include "analysis/tree/tally.h"

// Stands for something that has a stack but no heap, such as a mapping.
struct extra_site {
    uint32_t label; // In place of a heap's name.
    struct stack_id stack;
};

// Set the catalog and the hiding in `names`; the rest starts as zeros. It can serve many trees,
// on one thread at a time.
struct namer {
    struct frame_names names;
    struct stack_descent descent;
    u32_array thread_labels, text_labels;
    uint32_t empty_label;
    ARRAY(struct extra_site) extra_sites; // Numbered on from the catalog's.
    struct map extra_site_ids;

    uint32_t size_labels[POWER_CLASSES], lifetime_labels[POWER_CLASSES + 1];
};

// Zeros at the start of a path.
struct path_cursor {
    uint32_t axis;
    union { // How far it has come along the axis.
        struct stack_id stack;
        struct scope_id scope;
        uint32_t text_offset;
    };
    uint32_t taken; // Steps taken at that place.
};

struct path_step {
    uint32_t label; // 0 at the end of the path.
    uint32_t call;  // For a frame: 1 + its index in names.calls.
};

void namer_free(struct namer *namer);

static inline const char *namer_text(const struct namer *namer, uint32_t label) {
    return strings_get(&namer->names.labels, label);
}

// 1 + the class that a label of a size or a lifetime stands for; 0 for any other label.
size_t namer_class_rank(const struct namer *namer, uint32_t label);

// "NAME (TID)".
uint32_t namer_thread(struct namer *namer, struct thread_id thread);

// A site for the keys of a tally.
struct site_id namer_extra_site(struct namer *namer, const char *name, struct stack_id stack);

struct path_step path_next(struct namer *namer, const struct axes *axes, struct group_key key,
                           struct path_cursor *cursor);
