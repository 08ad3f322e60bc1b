// Writes the records that are not about single blocks: scopes, marks, heaps, ranges and names.
#pragma once

#include "runtime/thread.h"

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
    struct caller caller; // With no return slot, no stack is taken.
};

// At most `most_bytes` of it, in whole characters.
struct text text_of(const char *text, size_t most_bytes);

// `thread` is thread_current(), and may be NULL.
void notice_send(struct thread *thread, const struct notice *notice);

void notice_thread_renamed(uint32_t tid, const char *name);
