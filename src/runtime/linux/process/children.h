// How this process and its children reach the recorder, and whether they can.
#pragma once

#include "runtime/linux/process/connect.h"
#include "wire/pool_view.h"

#include <stdbool.h>

#define CHILDREN_RECORDER_PREFIX POOL_ENVIRONMENT_NAME "="
// The runtime's path, before a descriptor's number, where its file cannot be read. The loader knows
// a library by its path, so this is spelled as no program would spell that of a library of its own.
#define CHILDREN_RUNTIME_BY_DESCRIPTOR "/proc/self/./fd/"

// From then on children are followed, or with a `recorder` of "" they are not.
void children_set_recorder(const char *recorder, const char *runtime_path);
// The same, and returns the recorder's pool for this image, or NULL.
struct pool_view *children_connect(const char *recorder, const char *runtime_path);
// In a forked child.
struct pool_view *children_connect_after_fork(uint32_t parent_image, uint64_t fork_number);

// After a fork that was announced, and has failed.
void children_cancel_fork(uint32_t parent_image, uint64_t fork_number);
// Tells the recorder that this process starts children through hooks.
void children_note_start(void);
// For each start of a child but fork(): a recording that the program began itself follows none.
void children_warn_if_own_recording(void);

// Around a call that may enter another network namespace. The first returns a descriptor or -1,
// which the second closes.
int children_before_new_network(void);
void children_after_new_network(int connection, bool has_entered);

// Whether a child could connect now. If not, the trace says why.
bool children_can_follow(void);
// Has the trace say why a child is not followed. Returns false.
bool children_give_up(enum pool_unfollowed reason);

// What a new program needs: the environment's entry that names the recorder, and the runtime's
// path.
const char *children_recorder_entry(void);
const char *children_runtime_path(void); // "" if it came by a descriptor.

struct recorder_answer children_tell_recorder(struct pool_hello *hello);
