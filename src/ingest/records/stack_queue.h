// Follows each ring's current stack, and finds the ids of the stacks of its calls.
//
// Looking up each pushed frame would wait for memory several times an event. So frames feed a hash
// of the whole stack, and that is looked up once, a little later, when its slot has been fetched.
// Only a new stack is looked up frame by frame.
#pragma once

#include "ingest/records/address_space.h"

struct ring_stack {
    ARRAY(struct stack_hash) hashes; // At each depth, from 0 frames on.
    // These lag behind by the changes that are in the queue.
    u64_array frames;
    ARRAY(struct hashed_stack) ids;  // At each depth, as far as they have been looked up.
    uint64_t generation;             // The address space's at that time.
    ARRAY(struct stack_id) numbered; // By the ring's numbers.
};

struct queued_change {
    struct ring_stack *stack;
    struct stack_id *id;
    struct stack_hash hash;
    uint32_t keep, count;
};

// There is room for the frames of the longest record, and for a copy that runs past the last.
enum { STACK_QUEUE_CHANGES = 32, STACK_QUEUE_FRAMES = 4096, STACK_QUEUE_COPIED_AT_ONCE = 8 };

// Set the address space; the rest starts as zeros.
struct stack_queue {
    struct address_space *space;
    size_t change_count, frame_count;
    struct queued_change changes[STACK_QUEUE_CHANGES];
    uint64_t frames[STACK_QUEUE_FRAMES + STACK_QUEUE_COPIED_AT_ONCE];
};

// The queue must be empty for these two, and before the address space changes or a stack moves.
void ring_stack_clear(struct ring_stack *stack);
void ring_stack_free(struct ring_stack *stack);

// Empties the queue, and fills in the ids that were asked for.
void stack_queue_settle(struct stack_queue *queue);
// Of the current stack, at once.
struct stack_id stack_queue_id_now(struct stack_queue *queue, struct ring_stack *stack);

// Binds a number to the current stack. False if there is no such number.
bool stack_queue_bind(struct stack_queue *queue, struct ring_stack *stack, uint64_t number);

// A number that was never bound stands for the empty stack.
static inline struct stack_id ring_stack_numbered(const struct ring_stack *stack, size_t number) {
    return number < stack->numbered.count ? stack->numbered.items[number] : NO_STACK;
}

// Keeps the outermost frames, and pushes others. False if it has fewer, or would have too many.
// `id` may be NULL.
static inline bool stack_queue_add(struct stack_queue *queue, struct ring_stack *stack, size_t keep,
                                   const uint64_t *frames, size_t count, struct stack_id *id) {
    if (UNLIKELY(keep >= stack->hashes.count || keep + count > WIRE_MAX_FRAMES + 1))
        return false;
    if (UNLIKELY(queue->change_count == STACK_QUEUE_CHANGES ||
                 queue->frame_count + count > STACK_QUEUE_FRAMES))
        stack_queue_settle(queue);
    array_reserve(&stack->hashes, keep + count + 1);
    stack->hashes.count = keep + count + 1;
    struct stack_hash *hashes = stack->hashes.items + keep, hash = hashes[0];
    uint64_t *copy = queue->frames + queue->frame_count;
    queue->frame_count += count;
    for (size_t i = 0; i < count; i++)
        hashes[i + 1] = hash = stack_hash_add(hash, copy[i] = frames[i]);
    __builtin_prefetch(stack_memo_home(&queue->space->memo, hash));
    queue->changes[queue->change_count++] = (struct queued_change){
        .stack = stack, .id = id, .hash = hash, .keep = (uint32_t)keep, .count = (uint32_t)count};
    return true;
}
