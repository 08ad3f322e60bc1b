// Turns heap calls, in their true order, into births and deaths: pairs frees with blocks, spots
// temporaries and growing realloc chains, and notes calls that make no sense. Every source of
// events goes through here.
#pragma once

#include "ingest/tracking/address_list.h"
#include "ingest/tracking/containers.h"
#include "ingest/tracking/hooked_blocks.h"
#include "ingest/tracking/outside_heaps.h"
#include "trace/write/builder.h"

// Who made a call, and how.
struct origin {
    struct thread_id thread;
    struct stack_id stack;
    struct scope_id scope;
    struct call_details details;
};

// A realloc that has begun. Another thread may be given its old address before it returns.
struct pending_realloc {
    bool is_active;
    bool is_released; // Its old block has died already.
    struct heap_id heap;
    struct stack_id stack;
    uint64_t old_address;
    uint64_t pool;             // The old block's, on a hooked heap.
    uint64_t position, number; // When it began, among the operations and among the reallocs.
    struct block old_block;    // Once released.
};

struct tracked_thread {
    uint64_t after_last_birth; // 1 + the position of its latest allocation.
    struct pending_realloc realloc;
    struct pending_realloc hooked_realloc; // It may make calls of malloc meanwhile.
};

struct tracked_heap {
    struct address_list list;
    bool has_stray_core;
    bool is_hooked;
    bool may_miss_frees; // It is hooked, or is an allocator that has been inlined somewhere.
    bool has_missed_frees;
    uint32_t unknown_frees; // Of a hooked one.
    bool is_older;          // Than the recording, so it has blocks that were never seen.
};

struct tracker {
    struct builder *builder;
    ARRAY(struct tracked_thread) threads;
    ARRAY(struct tracked_heap) heaps;
    struct containers containers;
    u64_array released;
    uint64_t reallocs_begun;
    bool has_lost_events; // Mismatched calls are then no longer the program's fault.
    bool is_lossy;        // Not by a pause alone, so more may be lost at any time.
    bool has_resumed;     // All calls are seen again.
    bool excuses_reuse;   // An older heap may have live blocks that were in truth freed.
    uint64_t frees_of_lost_blocks;
    uint64_t missed_frees;
    struct map older_frees; // Address -> how often it was freed with no block, in a late malloc.
    bool has_missed_allocations;
    bool has_unseen_past; // Some heap has.
    struct outside_heaps outside_heaps;
    // With a hooked heap, the end of any block may end others.
    bool has_hooked_heap;
    struct hooked_blocks hooked;
};

void tracker_free(struct tracker *tracker);

struct thread_id tracker_add_thread(struct tracker *tracker, uint64_t tid);

// The caller first sets the time with builder_set_time().
void tracker_allocate(struct tracker *tracker, struct origin origin, struct heap_id heap,
                      uint64_t address, uint64_t size);
void tracker_free_block(struct tracker *tracker, struct origin origin, struct heap_id heap,
                        uint64_t address);
void tracker_reallocate_begin(struct tracker *tracker, struct origin origin, struct heap_id heap,
                              uint64_t old_address);
void tracker_reallocate(struct tracker *tracker, struct origin origin, struct heap_id heap,
                        uint64_t old_address, uint64_t address, uint64_t size);
// A block that is older than the recording, and has been found in the heap. Unless it is known
// already, it is born now, with no thread and no stack.
void tracker_adopt(struct tracker *tracker, struct heap_id heap, uint64_t address, uint64_t size);
// The call gave no block. `old_address` is a realloc's, or 0.
void tracker_fail(struct tracker *tracker, struct origin origin, struct heap_id heap,
                  uint64_t old_address, uint64_t size);

// Ends the heap's blocks that start from `first` to `last`.
void tracker_release(struct tracker *tracker, struct origin origin, struct heap_id heap,
                     uint64_t first, uint64_t last);
// Ends all its blocks, of which there should be none.
void tracker_destroy_heap(struct tracker *tracker, struct origin origin, struct heap_id heap);

// Its blocks now also end with the block or the mapping that they lie in, and with their pool.
void tracker_hook_heap(struct tracker *tracker, struct heap_id heap);
void tracker_unmap(struct tracker *tracker, struct origin origin, struct range range);
// After hooked_blocks_begin_release().
void tracker_release_pool(struct tracker *tracker, struct origin origin, struct heap_id heap,
                          uint64_t pool);

// Calls are being lost, and it is not known when that ends.
void tracker_lose_events(struct tracker *tracker);
void tracker_set_paused(struct tracker *tracker, bool is_paused);

// Fills in who made the call.
void tracker_add_finding(struct tracker *tracker, struct origin origin, struct note finding);

static inline struct tracked_heap *tracker_heap(struct tracker *tracker, struct heap_id heap) {
    array_extend(&tracker->heaps, heap.value + (size_t)1);
    return &tracker->heaps.items[heap.value];
}
