#include "runtime/python/line_table.h"

#include <stdbool.h>

// Lines are unsigned here, so that a damaged table wraps and does not overflow.

static uint32_t signed_byte(uint8_t byte) {
    return byte <= INT8_MAX ? byte : byte - 256u;
}

// Pairs of how far the bytecode and the line move to the start of the next range.
static uint32_t line_in_3_9(struct python_line_table table, size_t offset_bytes) {
    uint32_t line = table.first_line;
    size_t start = 0;
    for (size_t i = 0; i + 1 < table.size_bytes; i += 2) {
        start += table.bytes[i];
        if (start > offset_bytes)
            break;
        line += signed_byte(table.bytes[i + 1]);
    }
    return line;
}

// Pairs of a range's length and its line's distance from the line before.
static uint32_t line_in_3_10(struct python_line_table table, size_t offset_bytes) {
    enum { NO_LINE = 0x80 };
    uint32_t line = table.first_line;
    size_t end = 0;
    for (size_t i = 0; i + 1 < table.size_bytes; i += 2) {
        bool has_line = table.bytes[i + 1] != NO_LINE;
        line += has_line ? signed_byte(table.bytes[i + 1]) : 0;
        end += table.bytes[i];
        if (end > offset_bytes)
            return has_line ? line : 0;
    }
    return 0;
}

// An entry's first byte alone has its top bit set. Below that are its form, and its length in
// instructions less one.
enum { ENTRY_MARK = 0x80, INSTRUCTION_BYTES = 2 };
enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

// Six bits a byte, lowest first, with the sign in the lowest of all.
static uint32_t signed_number_at(struct python_line_table table, size_t at) {
    enum { BITS = 6, GOES_ON = 1 << BITS };
    uint32_t number = 0;
    for (unsigned shift = 0; at < table.size_bytes && shift < 32; at++, shift += BITS) {
        number |= (uint32_t)(table.bytes[at] % GOES_ON) << shift;
        if (!(table.bytes[at] & GOES_ON))
            break;
    }
    return number & 1 ? 0 - (number >> 1) : number >> 1;
}

static uint32_t line_in_3_11(struct python_line_table table, size_t offset_bytes) {
    uint32_t line = table.first_line;
    size_t end = 0;
    for (size_t at = 0; at < table.size_bytes; at++) {
        if (!(table.bytes[at] & ENTRY_MARK))
            continue;
        unsigned form = table.bytes[at] >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_number_at(table, at + 1);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        end += ((size_t)(table.bytes[at] & 7) + 1) * INSTRUCTION_BYTES;
        if (end > offset_bytes)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(struct python_line_table table, size_t offset_bytes) {
    if (table.minor_version == 9)
        return line_in_3_9(table, offset_bytes);
    return table.minor_version == 10 ? line_in_3_10(table, offset_bytes)
                                     : line_in_3_11(table, offset_bytes);
}
