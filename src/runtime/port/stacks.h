// Takes a call's stack, and writes it. The stacks of one packet form a tree, so one that has been
// seen in the packet takes a byte or two. All of it is for the holder of the port's lock.
#pragma once

#include "runtime/port/call.h"

struct port_stack {
    const uintptr_t *frames; // Innermost first. The last may be WIRE_FRAME_CUT.
    size_t count;
};

// One frame. `function` is 0 for native code, or 1 more than a script function's number, and then
// `address` is the line.
struct port_frame {
    uintptr_t address;
    uint16_t function;
};

enum { PORT_MOST_DEPTH = MEMTRACE_PORT_FRAMES + MEMTRACE_PORT_SCRIPT_FRAMES + 1 };

// What an interpreter adds. It is linked in only if the program sets a walker.
struct port_mixer {
    // Gives the stack with the script's frames in it, outermost first, and returns their count. It
    // may write records.
    size_t (*mix)(struct port_stack native, const struct port_frame **frames);
    bool (*has_room)(void);
    void (*forget)(void);
};

void stacks_set_mixer(const struct port_mixer *mixer);

// For a new packet.
void stacks_forget(void);
// Whether the packet can take one more stack of any depth.
bool stacks_has_room(void);

// The stack from this return address outwards, or only that address unless `may_walk`. It lasts
// until the next call.
void stacks_take(uintptr_t caller, bool may_walk);
struct port_stack stacks_last(void); // Its native frames.
// Writes the one that was taken last, or an empty one.
void stacks_put(bool has_stack);
