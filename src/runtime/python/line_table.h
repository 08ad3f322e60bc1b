// Finds an instruction's line in a code object's table. PyCode_Addr2Line() would, but some versions
// need the thread to hold the GIL, or to be attached.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_line_table {
    unsigned minor_version; // 3.9, 3.10 and 3.11 each brought a format.
    const uint8_t *bytes;
    size_t size_bytes;
    uint32_t first_line;
};

// By the instruction's offset in the bytecode. 0 for an instruction with no line.
uint32_t python_line_at(struct python_line_table table, size_t offset_bytes);
