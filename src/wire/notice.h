// A record before it is laid out in words. The heap calls on the runtime's hot path do without.
#pragma once

#include "wire/lack_kinds.h"
#include "wire/records.h"

#include <string.h>

// What happens when a ring has no room.
enum record_need {
    RECORD_MAY_DROP, // The trace gets a gap.
    RECORD_REQUIRED, // Later records would be misread without it, so losing it ends the recording.
};

struct text {
    const char *start; // NULL for none.
    size_t length;
};

enum { NOTICE_MOST_TEXTS = 3 };

struct notice {
    enum wire_kind kind;
    enum record_need need;
    uint32_t heap;
    bool has_caller;    // The ring's current stack is its caller's. Only the writer sets it.
    const void *fields; // The kind's struct, if it has one.
    struct text texts[NOTICE_MOST_TEXTS];
};

// At most `most_bytes` of it, in whole characters.
static inline struct text text_of(const char *text, size_t most_bytes) {
    text = text ? text : "(null)";
    size_t length = 0;
    while (length < most_bytes && text[length])
        length++;
    for (int back = 0; back < 3 && length && (text[length] & 0xc0) == 0x80; back++)
        length--;
    return (struct text){.start = text, .length = length};
}

// For one that text_of() has given.
static inline bool text_is_cut(struct text text) {
    return text.start && text.start[text.length] != '\0';
}

// The text gives the cause and, after a semicolon, the remedy.
static inline struct notice notice_of_lack(enum lack_kind kind, const char *text) {
    return (struct notice){
        .kind = WIRE_WARNING,
        .need = RECORD_REQUIRED,
        .texts = {text_of(text, WIRE_MAX_TEXT), text_of(lack_kind_name(kind), WIRE_MAX_TEXT)}};
}

static inline uint64_t notice_header(const struct notice *notice) {
    size_t size_bytes = wire_field_bytes(notice->kind);
    for (size_t i = 0; i < NOTICE_MOST_TEXTS && notice->texts[i].start; i++)
        size_bytes += notice->texts[i].length + 1;
    size_t words = WIRE_HEADER_WORDS + (size_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    return wire_header_on_heap(wire_header(notice->kind, words, notice->has_caller), notice->heap);
}

// Writes its fields and its texts, with zeros up to a whole word.
static inline void notice_store(const struct notice *notice, uint64_t *words) {
    char *out = (char *)words;
    size_t size_bytes = wire_field_bytes(notice->kind);
    if (notice->fields)
        memcpy(out, notice->fields, size_bytes);
    for (size_t i = 0; i < NOTICE_MOST_TEXTS && notice->texts[i].start; i++) {
        memcpy(out + size_bytes, notice->texts[i].start, notice->texts[i].length);
        size_bytes += notice->texts[i].length;
        out[size_bytes++] = '\0';
    }
    while (size_bytes % sizeof *words)
        out[size_bytes++] = '\0';
}
