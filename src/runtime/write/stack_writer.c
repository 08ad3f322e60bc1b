#include "runtime/write/stack_writer.h"

#include "runtime/script/mixed_stack.h"
#include "runtime/unwind/unwinder_walk.h"
#include "runtime/write/stack_numbers.h"

// An event's stack, and what else decides the frames that it gets.
struct call_stack {
    struct stack_view native;
    bool has_scripts;
    enum stack_purpose purpose;
};

static bool has_scripts(void) {
    return atomic_load_explicit(&tracer.has_scripts, memory_order_relaxed);
}

static bool put_native_frames(struct thread *writing, const struct stack_view *stack,
                              const struct stack_record *record) {
    size_t keep = unwinder_report(&writing->unwinder, stack);
    for (bool is_last = false; !is_last;) {
        is_last = stack->depth - keep <= WIRE_MAX_PUSH;
        size_t end = is_last ? stack->depth : keep + WIRE_MAX_PUSH;
        uint64_t *word = stack_record_begin(&writing->writer, is_last ? record : NULL, keep,
                                            end - keep, record->stamp);
        if (UNLIKELY(!word)) {
            unwinder_forget_report(&writing->unwinder);
            return false;
        }
        for (const struct stack_check *frames = stack->frames; keep < end; keep++)
            *word++ = frame_address(frames[keep].value);
        ring_writer_publish(&writing->writer, word);
    }
    return true;
}

static bool put_frames(struct thread *writing, const struct call_stack *stack,
                       const struct stack_record *record) {
    return stack->has_scripts ? mixed_stack_put(writing, &stack->native, stack->purpose, record)
                              : put_native_frames(writing, &stack->native, record);
}

ALWAYS_INLINE bool put_numbered(struct thread *writing, const struct stack_record *record,
                                size_t number, uint64_t stamp) {
    uint64_t *end = stack_record_begin(&writing->writer, record, number, 0, stamp);
    if (UNLIKELY(!end))
        return false;
    *writing->writer.cursor |= WIRE_IS_NUMBERED;
    ring_writer_publish(&writing->writer, end);
    return true;
}

static bool bind_number(struct thread *writing, const struct call_stack *stack, size_t number,
                        uint64_t hash, uint64_t stamp) {
    struct stack_record binding = {
        .header = wire_header(WIRE_STACK_NUMBER,
                              WIRE_HEADER_WORDS + wire_layout_of(WIRE_STACK_NUMBER).field_words, 0),
        .stamp = stamp,
        .fields = {number}};
    writing->numbers_taken_back += writing->numbers->hashes[number] != 0;
    writing->numbers->hashes[number] = 0;
    if (!put_frames(writing, stack, &binding))
        return false;
    if (!stack->has_scripts || mixed_stack_is_told_by_hash(writing))
        writing->numbers->hashes[number] = hash;
    return true;
}

NEVER_INLINE static bool put_unknown_stack(struct thread *writing, const struct call_stack *stack,
                                           uint64_t hash, const struct stack_record *record) {
    size_t number = stack_numbers_choose(writing->numbers, hash, stack->has_scripts);
    if (number == NO_STACK_NUMBER)
        return put_frames(writing, stack, record);
    if (!bind_number(writing, stack, number, hash, record->stamp))
        return false;
    // A mixed stack takes later stamps, and a ring's must not go back.
    return put_numbered(writing, record, number,
                        stack->has_scripts ? tracer_stamp() : record->stamp);
}

// A thread that has numbers keeps them, also in a later recording whose reader takes none.
ALWAYS_INLINE bool uses_numbers(struct thread *writing) {
    if (!tracer.pool->settings.takes_stack_numbers)
        return false;
    if (UNLIKELY(!writing->has_asked_for_numbers) && writing->unwinder.uses_tables) {
        writing->has_asked_for_numbers = true;
        writing->numbers = system_map(sizeof *writing->numbers);
    }
    return writing->numbers != NULL;
}

// 0 for a stack that cannot have a number.
ALWAYS_INLINE uint64_t hash_of(struct thread *writing, const struct call_stack *stack) {
    if (!stack->native.is_told_by_hash || !uses_numbers(writing))
        return 0;
    return stack->has_scripts ? mixed_stack_hash(writing, &stack->native, stack->purpose)
                              : stack->native.hash;
}

// Its frame is large, and is gone again before the slow walk, which fibers with small stacks need.
NEVER_INLINE static bool walk(struct thread *writing, struct caller caller,
                              struct stack_view *stack) {
    return unwinder_find_stack(&writing->unwinder, caller, stack);
}

ALWAYS_INLINE void find_native(struct thread *writing, struct caller caller,
                               const struct route *route, struct stack_view *stack) {
    if (route)
        *stack = route_view(route);
    else if (UNLIKELY(!walk(writing, caller, stack)))
        unwinder_take_walked(&writing->unwinder, unwinder_walk_slowly(&writing->unwinder, caller),
                             stack);
}

bool stack_writer_put_call(struct thread *writing, struct caller caller, struct route *route,
                           const struct stack_record *record) {
    unsigned kind = wire_header_kind(record->header);
    struct call_stack stack = {.has_scripts = has_scripts(),
                               .purpose = kind == WIRE_FREE || kind == WIRE_REALLOCATE_BEGIN
                                              ? STACK_FOR_FREE
                                              : STACK_FOR_ANY_EVENT};
    find_native(writing, caller, route, &stack.native);
    uint64_t hash = hash_of(writing, &stack);
    if (!hash)
        return put_frames(writing, &stack, record);

    uint64_t key = stack_writer_number_key(writing, hash);
    if (route && route->number_key == key)
        return put_numbered(writing, record, route->number, record->stamp);

    size_t number = stack_numbers_find(writing->numbers, hash);
    if (number == NO_STACK_NUMBER)
        return put_unknown_stack(writing, &stack, hash, record);
    if (route) {
        route->number_key = key;
        route->number = (uint16_t)number;
    }
    return put_numbered(writing, record, number, record->stamp);
}

static bool put_stack(struct thread *writing, const struct call_stack *stack) {
    return put_frames(
        writing, stack,
        &(struct stack_record){.header = wire_header(WIRE_STACK, WIRE_HEADER_WORDS, 0),
                               .stamp = tracer_stamp()});
}

bool stack_writer_put_caller(struct thread *writing, struct caller caller) {
    struct call_stack stack = {.has_scripts = has_scripts()};
    find_native(writing, caller, unwinder_find_route(&writing->unwinder, caller), &stack.native);
    return put_stack(writing, &stack);
}

bool stack_writer_put_crash(struct thread *writing, size_t count) {
    for (size_t i = 0; i < count; i++)
        writing->unwinder.walked[i].return_slot = NULL;
    struct call_stack stack = {.has_scripts = has_scripts(), .purpose = STACK_FOR_CRASH};
    unwinder_take_walked(&writing->unwinder, count, &stack.native);
    return put_stack(writing, &stack);
}
