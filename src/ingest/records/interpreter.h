// Gives meaning to the runtime's records, which come to it in their true order: follows each
// ring's thread, stack and scopes, and passes the calls on. It trusts no record.
#pragma once

#include "ingest/records/inheritance.h"
#include "ingest/records/scope_tokens.h"
#include "ingest/records/stack_queue.h"
#include "ingest/tracking/heap_registry.h"

// A ring's mremap() that has begun.
struct pending_remap {
    uint64_t maps_before; // How many mappings had been made.
    enum mapping mapping;
};

struct ring_state {
    struct ring_stack stack;
    uint64_t serial;
    struct thread_id thread;
    struct scope_id scope;
    bool was_renamed;
    struct pending_remap remap;
};

struct open_gap {
    uint64_t events; // 0 when unknown.
    uint64_t from_ns, to_ns;
    bool is_open;
};

struct run_ending {
    enum ending kind;
    uint64_t status, time_ns;
    struct text_id detail;
    uint64_t stopped_at_ns; // For ENDING_STOPPED: from then on, all is a gap.
};

enum { INTERPRETER_RECENT_MAPS = 64 };

// It must not move.
struct interpreter {
    struct intake intake;
    struct heap_registry heaps;
    struct address_space space;
    struct stack_queue stacks;
    struct scope_tokens scopes;
    struct heap_id malloc_heap; // 0 until its first use.
    ARRAY(struct ring_state) rings;
    struct range recent_maps[INTERPRETER_RECENT_MAPS];
    uint64_t map_count;
    bool has_resident_changes;
    struct open_gap gap, last_gap;
    bool is_paused;
    uint64_t paused_at_ns;
    bool keeps_forks; // For children to inherit from.
    fork_points forks;
    struct run_ending ending;
};

// The builder must start before any record is taken.  `pid` is the traced process, or 0 if that is
// not running here.
void interpreter_init(struct interpreter *interpreter, struct builder *builder,
                      struct resolver *resolver, pid_t pid);
void interpreter_free(struct interpreter *interpreter);

// A record_sink, for the records of rings and for those that their reader adds.
bool interpreter_take(void *interpreter, uint32_t ring, uint64_t header, const uint64_t *fields,
                      uint64_t time_ns);

// The C allocator's heap, which from now on is listed.
struct heap_id interpreter_malloc_heap(struct interpreter *interpreter, bool is_older);

// Call it before the records that follow the loss. Losses close together become one gap.
void interpreter_add_loss(struct interpreter *interpreter, struct open_gap loss);
// After intake_advance(). The pause becomes a gap at its end.
void interpreter_set_paused(struct interpreter *interpreter, bool is_paused);
// Brings the builder up to date. Ends the open gap if that has been quiet, or if `closes_gap`.
void interpreter_settle(struct interpreter *interpreter, uint64_t now_ns, bool closes_gap);
// Takes no more records after this. Stores `ending`, and leaves the builder to be finished.
void interpreter_finish(struct interpreter *interpreter);
