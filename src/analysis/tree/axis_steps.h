// What each axis calls a group of blocks. Most axes have one name for it, and so one step. A stack
// or a chain of scopes has many, and a cursor keeps the place between them, so that a tree works
// out only the steps that it shows. The table in axes.c says which function serves which axis.
#pragma once

#include "analysis/tree/namer.h"

// Zeros at the start of a path, and but for `axis` at the start of each axis.
struct path_cursor {
    uint32_t axis;
    union { // How far it has come along the axis.
        struct stack_id stack;
        struct scope_id scope;
        uint32_t text_offset;
    };
    uint32_t taken;       // Steps taken at that place.
    uint32_t own_callers; // Steps taken along that axis in all.
};

struct path_step {
    uint32_t label; // 0 at the end of the path.
    uint32_t call;  // For a frame: 1 + its index in names.calls.
};

#define PATH_END ((struct path_step){0})

static inline struct path_step path_step_of_call(const struct namer *namer,
                                                 const struct call *call) {
    return (struct path_step){.label = call->name,
                              .call = (uint32_t)(call - namer->names.calls.items) + 1};
}

// A group on its way along one axis.
struct axis_place {
    struct namer *namer;
    struct group_key key;
    const char *scope_kind; // For the axes that look at scopes.
    struct path_cursor *cursor;
};

// Each of these gives its axis's only step.
struct path_step axis_step_heap(const struct axis_place *place);
struct path_step axis_step_function(const struct axis_place *place);
struct path_step axis_step_line(const struct axis_place *place);
struct path_step axis_step_file(const struct axis_place *place);
struct path_step axis_step_module(const struct axis_place *place);
struct path_step axis_step_type(const struct axis_place *place);
struct path_step axis_step_thread(const struct axis_place *place);
struct path_step axis_step_size(const struct axis_place *place);
struct path_step axis_step_lifetime(const struct axis_place *place);
struct path_step axis_step_asset_type(const struct axis_place *place);

// These move the cursor, and give PATH_END after their last step.
struct path_step axis_step_stack(const struct axis_place *place);
struct path_step axis_step_callers(const struct axis_place *place);
struct path_step axis_step_own_callers(const struct axis_place *place);
struct path_step axis_step_asset_path(const struct axis_place *place);
struct path_step axis_step_scope(const struct axis_place *place);
