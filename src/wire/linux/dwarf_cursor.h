// Bounds-checked reading of little-endian DWARF. A read past the end gives 0 or "", moves to the
// end and sets `failed`, so a parser need check only once.
#pragma once

#include "wire/compiler.h"

#include <stdbool.h>
#include <string.h>

struct dwarf_cursor {
    const uint8_t *next, *end;
    bool failed;
};

static inline size_t dwarf_cursor_left(const struct dwarf_cursor *cursor) {
    return (size_t)(cursor->end - cursor->next);
}

static inline void dwarf_cursor_fail(struct dwarf_cursor *cursor) {
    cursor->next = cursor->end;
    cursor->failed = true;
}

// Skips `size` bytes and returns a cursor over them.
static inline struct dwarf_cursor dwarf_cursor_take(struct dwarf_cursor *cursor, uint64_t size) {
    if (UNLIKELY(size > dwarf_cursor_left(cursor))) {
        dwarf_cursor_fail(cursor);
        return *cursor;
    }
    const uint8_t *start = cursor->next;
    cursor->next += size;
    return (struct dwarf_cursor){.next = start, .end = cursor->next, .failed = cursor->failed};
}

static inline uint8_t dwarf_cursor_byte(struct dwarf_cursor *cursor) {
    if (UNLIKELY(cursor->next == cursor->end)) {
        cursor->failed = true;
        return 0;
    }
    return *cursor->next++;
}

static inline uint64_t dwarf_cursor_fixed(struct dwarf_cursor *cursor, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size && i < sizeof value; i++)
        value |= (uint64_t)dwarf_cursor_byte(cursor) << 8 * i;
    return value;
}

// Signed results are in two's complement. The size is 1 to 8.
static inline uint64_t dwarf_cursor_signed(struct dwarf_cursor *cursor, size_t size) {
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (dwarf_cursor_fixed(cursor, size) ^ sign) - sign;
}

static inline uint64_t dwarf_cursor_leb(struct dwarf_cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = dwarf_cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        bool extends = is_signed && (byte & 0x40) && shift + 7 < 64;
        return extends ? value | UINT64_MAX << (shift + 7) : value;
    }
    dwarf_cursor_fail(cursor);
    return 0;
}

static inline uint64_t dwarf_cursor_uleb(struct dwarf_cursor *cursor) {
    return dwarf_cursor_leb(cursor, false);
}

// Takes bytes that follow their length.
static inline struct dwarf_cursor dwarf_cursor_block(struct dwarf_cursor *cursor) {
    return dwarf_cursor_take(cursor, dwarf_cursor_uleb(cursor));
}

static inline const char *dwarf_cursor_string(struct dwarf_cursor *cursor) {
    const char *text = (const char *)cursor->next;
    size_t length = strnlen(text, dwarf_cursor_left(cursor));
    return dwarf_cursor_take(cursor, length + 1).failed ? "" : text;
}
