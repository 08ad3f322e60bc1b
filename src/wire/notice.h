// A record that is not about a single block, before it is written.
#pragma once

#include "runtime/cpu.h"
#include "wire/records.h"

#include <string.h>

enum record_need {
    RECORD_MAY_DROP, // A block event.
    RECORD_REQUIRED, // Later records would be misread without it, so losing it ends the session.
};

struct text {
    const char *start; // NULL for none.
    size_t length;
};

struct notice {
    enum wire_kind kind;
    enum record_need need;
    uint32_t heap;
    size_t field_count;
    uint64_t fields[4];
    struct text texts[2];
    struct caller caller; // With a zeroed one, no stack is taken.
};

// At most `most_bytes` of it, in whole characters.
static inline struct text text_of(const char *text, size_t most_bytes) {
    text = text ? text : "(null)";
    size_t length = 0;
    while (length < most_bytes && text[length])
        length++;
    for (int back = 0; back < 3 && length && (text[length] & 0xc0) == 0x80; back++)
        length--;
    return (struct text){text, length};
}
