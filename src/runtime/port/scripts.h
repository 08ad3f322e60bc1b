// A port's stacks that have script frames. All of it is for the holder of the port's lock.
#pragma once

#include "wire/notice.h"

#include <memtrace/port.h>

struct port_stack {
    const uintptr_t *frames; // Innermost first.
    size_t count;
};

// The first `keep` of its frames are those of the mixed stack before it.
struct port_mixed_stack {
    const uint64_t *frames; // Outermost first.
    uint32_t count, keep;
};

// For a new recording.
void port_scripts_forget(void);

// Asks the program's walker, and gives `define` each function that the reader has to be told of.
// The count is 0 if there are no script frames.
struct port_mixed_stack port_scripts_mix(struct port_stack native,
                                         void (*define)(const struct notice *notice));
