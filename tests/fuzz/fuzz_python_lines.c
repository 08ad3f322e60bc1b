// Any bytes, as a code object's table of lines. A program can give a code object any table at all.
#include "support.h"

#include "runtime/python/line_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (unsigned version = 9; version <= 11; version++) {
        struct python_line_table table = {
            .minor_version = version, .bytes = data, .size_bytes = size, .first_line = 1};
        for (size_t offset = 0; offset < 600; offset += 2)
            python_line_at(table, offset);
        // From 3.10 each range has an end, so the table does too.
        REQUIRE(version == 9 || python_line_at(table, SIZE_MAX) == 0);
    }
    return 0;
}
