// Gives meaning to the runtime's records, which come to it in their true order: follows each
// ring's thread and stack, and passes the heap calls to the tracker. It trusts no record.
#pragma once

#include "record/address_space.h"
#include "trace/tracker.h"

struct ring_state {
    ARRAY(struct hashed_stack) stacks; // The current stack at each depth, from 0 frames on.
    uint64_t serial;
    uint32_t thread;
    bool was_renamed;
};

struct heap_call {
    enum wire_kind kind;
    uint32_t heap;
    struct origin origin;
    uint64_t time_ns;
    uint64_t address, size, old_address;
};

// Calls wait in a short queue while the memory that they will touch is fetched.
enum { INTERPRETER_BATCH = 32 };

struct interpreter {
    struct tracker tracker;
    struct address_space space;
    uint32_t malloc_heap;
    ARRAY(struct ring_state) rings;
    struct heap_call batch[INTERPRETER_BATCH];
    size_t batch_count;
};

// The builder must have started. `pid` is the traced process, or 0 if that is not on this machine.
void interpreter_init(struct interpreter *interpreter, struct builder *builder,
                      struct resolver *resolver, pid_t pid);
void interpreter_free(struct interpreter *interpreter);

// `fields` holds as many words as the header says. Returns false for a record that makes no sense.
bool interpreter_take(struct interpreter *interpreter, uint32_t ring, uint64_t header,
                      const uint64_t *fields, uint64_t time_ns);

// Brings the builder up to date with the records taken.
void interpreter_settle(struct interpreter *interpreter);
