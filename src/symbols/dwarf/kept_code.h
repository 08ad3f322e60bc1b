// Tells the code that a linker kept from what it discarded, whose DWARF it leaves behind with an
// address of 0 or 1. Firmware can have real code at 0 too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kept_code {
    uint64_t start; // Ranges below it were discarded...
    // ...but for those from 0 to one of these, in the one unit that has the real function there.
    uint64_t function_end, section_end;
};

static inline bool kept_code_has(struct kept_code code, uint64_t start, uint64_t end) {
    return start < end && (start >= code.start ||
                           (start == 0 && (end == code.function_end || end == code.section_end)));
}
