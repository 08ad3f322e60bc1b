#include "ingest/records/stack_queue.h"

#include <string.h>

void ring_stack_clear(struct ring_stack *stack) {
    stack->hashes.count = stack->frames.count = stack->ids.count = stack->numbered.count = 0;
    array_push(&stack->hashes, (struct stack_hash)STACK_HASH_OF_NOTHING);
    array_extend(&stack->ids, 1);
}

void ring_stack_free(struct ring_stack *stack) {
    array_free(&stack->hashes);
    array_free(&stack->frames);
    array_free(&stack->ids);
    array_free(&stack->numbered);
}

static struct stack_id look_up_frames(struct address_space *space, struct ring_stack *stack,
                                      struct stack_hash hash) {
    size_t known = stack->generation == space->generation ? stack->ids.count - 1 : 0;
    array_reserve(&stack->ids, stack->frames.count + 1);
    stack->ids.count = stack->frames.count + 1;
    stack->generation = space->generation;
    struct hashed_stack found = stack->ids.items[known];
    for (size_t i = known; i < stack->frames.count; i++)
        stack->ids.items[i + 1] = found = address_space_call(space, found, stack->frames.items[i]);
    if (id_is_set(found.id))
        stack_memo_put(&space->memo, hash, found.id);
    return found.id;
}

static void change_frames(struct ring_stack *stack, size_t keep, const uint64_t *frames,
                          size_t count) {
    array_reserve(&stack->frames, keep + count + STACK_QUEUE_COPIED_AT_ONCE);
    stack->frames.count = keep + count;
    stack->ids.count = min_u64(stack->ids.count, keep + 1);
    // Most changes take one turn, so the branch is predicted where one on `count` would not be.
    size_t done = 0;
    do
        memcpy(stack->frames.items + keep + done, frames + done,
               STACK_QUEUE_COPIED_AT_ONCE * sizeof *frames);
    while ((done += STACK_QUEUE_COPIED_AT_ONCE) < count);
}

void stack_queue_settle(struct stack_queue *queue) {
    const uint64_t *frames = queue->frames;
    for (size_t i = 0; i < queue->change_count; i++) {
        const struct queued_change *change = &queue->changes[i];
        change_frames(change->stack, change->keep, frames, change->count);
        frames += change->count;
        if (!change->id)
            continue;
        struct stack_id id = stack_memo_get(&queue->space->memo, change->hash);
        *change->id = UNLIKELY(!id_is_set(id))
                          ? look_up_frames(queue->space, change->stack, change->hash)
                          : id;
    }
    queue->change_count = queue->frame_count = 0;
}

struct stack_id stack_queue_id_now(struct stack_queue *queue, struct ring_stack *stack) {
    struct stack_id id = NO_STACK;
    stack_queue_add(queue, stack, stack->hashes.count - 1, NULL, 0, &id);
    stack_queue_settle(queue);
    return id;
}

bool stack_queue_bind(struct stack_queue *queue, struct ring_stack *stack, uint64_t number) {
    if (number >= WIRE_STACK_NUMBERS)
        return false;
    array_extend(&stack->numbered, number + 1);
    stack->numbered.items[number] = stack_queue_id_now(queue, stack);
    return true;
}
