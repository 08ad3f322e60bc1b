// Writes and removes the jumps of patches in a process whose threads are running. It stops them all
// for that, so none sees half a jump, or a malloc that is patched before its free.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"
#include "wire/patch_plan.h"

#include <sys/types.h>

// Its addresses are the process's.
struct live_jump {
    uint64_t function_addr, slot_addr;
    struct trampoline trampoline;
    bool is_written;
};

typedef ARRAY(struct live_jump) live_jump_array;

// In the place of any earlier one at that address.
void live_jumps_add(live_jump_array *jumps, struct live_jump jump);

// A thread that stands among the bytes that a jump replaces is moved into the trampoline.
bool live_jumps_write(live_jump_array *jumps, pid_t pid, struct error *err);
// The trampolines stay, for the threads that are in them.
bool live_jumps_remove(live_jump_array *jumps, pid_t pid, struct error *err);
