// Reads DWARF's number formats from a loaded module, advancing the position.
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t dwarf_read_unsigned(const uint8_t **position, size_t size_bytes) {
    uint64_t value = 0;
    memcpy(&value, *position, size_bytes);
    *position += size_bytes;
    return value;
}

static inline int64_t dwarf_sign_extend(uint64_t value, size_t bits) {
    uint64_t sign = bits < 64 ? (uint64_t)1 << (bits - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

static inline int64_t dwarf_read_signed(const uint8_t **position, size_t size_bytes) {
    return dwarf_sign_extend(dwarf_read_unsigned(position, size_bytes), size_bytes * 8);
}

static inline uint64_t dwarf_read_uleb(const uint8_t **position) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*position)++;
        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        if (!(byte & 0x80))
            return value;
    }
}

static inline int64_t dwarf_read_sleb(const uint8_t **position) {
    const uint8_t *start = *position;
    uint64_t value = dwarf_read_uleb(position);
    return dwarf_sign_extend(value, 7 * (size_t)(*position - start));
}
