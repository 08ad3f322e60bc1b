// While a frame waits for one call to return, nothing outside it can change. But to read a frame
// does not tell whether it is still in the *same* call: it may have returned, and come again to the
// same address and instruction from somewhere else.
//
// So a frame deep in a chain gets a mark. When one Python function calls another directly, the
// operands are taken off the caller's value stack, and the slot of the first lies unused until the
// result is stored there. Python never reads it meanwhile. The mark is the hash of the chain so
// far, put in that slot. To make the call again, in this activation or in a later one, Python has
// to push the operands again, which wipes the mark. So a caller that is at the same instruction and
// still has its mark is in the same call, and the walk can stop there.
//
// result_slot() turns down each kind of call of which that is not true. The test of
// deep_calls.py tries them all, on each version.
#include "runtime/python/chain_hash.h"

#include "runtime/script/script_stack.h"
#include "runtime/unwind/stack_view.h"

enum {
    MOST_FRAMES_WITHOUT_MARKS = 8,
    OWNED_BY_THREAD = 0, // As a function's frame is, and not a generator's or the eval loop's own.
    DATA_STACK_CHUNK_BYTES = 16 << 10,
};

static const uint64_t HASH_OF_NO_FRAMES = 0x243f6a8885a308d3u;

ALWAYS_INLINE bool is_called_from_c(uintptr_t frame) {
    return python.layout.frame_is_entry && python_byte(frame, python.layout.frame_is_entry);
}

ALWAYS_INLINE struct python_link link_of(uintptr_t frame) {
    return (struct python_link){.frame = frame,
                                .position = python_position_of(frame),
                                .is_called_from_c = is_called_from_c(frame)};
}

// The frame must be live.
ALWAYS_INLINE bool link_holds(const struct python_link *link) {
    struct python_position position = python_position_of(link->frame);
    return position.instruction == link->position.instruction &&
           position.code == link->position.code &&
           is_called_from_c(link->frame) == link->is_called_from_c;
}

ALWAYS_INLINE uint64_t hash_with(uint64_t outer_hash, struct python_link link) {
    return stack_hash_push(outer_hash, python_position_key(link.position) + link.is_called_from_c);
}

// Where `caller` will get the result of `callee`, or NULL if it may not have a mark there.
ALWAYS_INLINE volatile uint64_t *result_slot(uintptr_t caller, uintptr_t callee) {
    const struct python_layout *layout = &python.layout;
    // A generator is resumed with no operand.
    if (python_byte(caller, layout->frame_owner) != OWNED_BY_THREAD ||
        python_byte(callee, layout->frame_owner) != OWNED_BY_THREAD || is_called_from_c(callee))
        return NULL;
    uintptr_t locals = caller + layout->frame_locals;
    uintptr_t slot =
        layout->minor_version >= 14
            ? python_word(caller, layout->frame_stack_top)
            : locals + (uintptr_t)python_int(caller, layout->frame_stack_top) * sizeof(uintptr_t);
    // It must lie between the two frames, which follow each other in memory.
    if (slot < locals || slot >= callee || callee - caller > DATA_STACK_CHUNK_BYTES)
        return NULL;
    // To get a method from a property, 3.12 puts a NULL in the operand's slot, and the result
    // after.
    if (layout->minor_version == 12 && slot > locals && !python_word(slot - sizeof slot, 0))
        return NULL;
    return (volatile uint64_t *)slot;
}

ALWAYS_INLINE struct python_mark *mark_for(struct python_chain_hasher *hasher, uintptr_t frame) {
    return &hasher->marks[frame * 0x9e3779b97f4a7c15u >> (64 - PYTHON_MARK_BITS)];
}

ALWAYS_INLINE bool mark_holds(const struct python_mark *mark, uintptr_t callee) {
    const volatile uint64_t *slot = result_slot(mark->link.frame, callee);
    return slot && *slot == mark->hash && link_holds(&mark->link);
}

static bool put_mark(struct python_chain_hasher *hasher, struct python_mark mark,
                     uintptr_t callee) {
    volatile uint64_t *slot = result_slot(mark.link.frame, callee);
    // The frame that Python puts around an __init__ never begins, and has had no operand.
    if (!slot || !python_frame_has_begun(mark.link.frame))
        return false;
    *mark_for(hasher, mark.link.frame) = mark;
    *slot = mark.hash;
    return true;
}

SLOW_PATH static bool grow(struct python_chain_hasher *hasher) {
    size_t capacity = hasher->capacity;
    struct python_link *links =
        capacity < PYTHON_MOST_FRAMES
            ? script_array_grow(hasher->links, &capacity, sizeof *links, capacity + 1)
            : NULL;
    if (!links)
        return false;
    hasher->links = links;
    atomic_signal_fence(memory_order_seq_cst);
    hasher->capacity = capacity;
    return true;
}

// Reads the chain anew, as far as its first mark. False if it is too long.
NEVER_INLINE static bool read_chain(struct python_chain_hasher *hasher, uintptr_t frame) {
    hasher->count = 0; // Meanwhile, in case a signal handler jumps out of here.
    atomic_signal_fence(memory_order_seq_cst);
    hasher->base.link.frame = 0;
    uint64_t hash = HASH_OF_NO_FRAMES;
    size_t count = 0;
    for (uintptr_t callee = 0; frame;
         callee = frame, frame = python_word(frame, python.layout.frame_previous)) {
        const struct python_mark *mark = mark_for(hasher, frame);
        if (callee && mark->link.frame == frame && mark_holds(mark, callee)) {
            hasher->base = *mark;
            hash = mark->hash;
            break;
        }
        if (UNLIKELY(count == hasher->capacity) && !grow(hasher))
            return false;
        hasher->links[count++] = link_of(frame);
    }

    bool gets_marks = count > MOST_FRAMES_WITHOUT_MARKS && python.layout.frame_stack_top;
    bool has_marked = false;
    for (const struct python_link *link = hasher->links + count - 1; link > hasher->links; link--) {
        hash = hash_with(hash, *link);
        if (gets_marks)
            has_marked |=
                put_mark(hasher, (struct python_mark){.link = *link, .hash = hash}, link[-1].frame);
    }
    hasher->outer_hash = hash;
    atomic_signal_fence(memory_order_seq_cst);
    // After marking, the next event reads again, and finds less to read.
    hasher->count = has_marked ? 0 : count;
    return true;
}

// Whether all outside the innermost frame is as in the last chain. A frame is read only after a
// live one has been seen to link to it. From 3.11 an instruction's address tells its code too.
ALWAYS_INLINE bool has_same_callers(const struct python_chain_hasher *hasher, uintptr_t frame) {
    size_t previous_offset = python.layout.frame_previous;
    size_t instruction_offset = python.layout.frame_instruction;
    size_t is_entry_offset = python.layout.frame_is_entry;
    const struct python_link *link = hasher->links + 1, *end = hasher->links + hasher->count;
    if (python.layout.minor_version >= 11) {
        for (; link < end; frame = link++->frame) {
            const char *callee = (const char *)frame, *caller = (const char *)link->frame;
            if (*(const uintptr_t *)(callee + previous_offset) != link->frame ||
                *(const uintptr_t *)(caller + instruction_offset) != link->position.instruction ||
                (is_entry_offset && caller[is_entry_offset] != link->is_called_from_c))
                return false;
        }
    }
    for (; link < end; frame = link++->frame)
        if (python_word(frame, previous_offset) != link->frame || !link_holds(link))
            return false;
    return python_word(frame, previous_offset) == hasher->base.link.frame &&
           (!hasher->base.link.frame || mark_holds(&hasher->base, frame));
}

uint64_t python_chain_hash(struct python_chain_hasher *hasher, uintptr_t frame) {
    if (!frame)
        return HASH_OF_NO_FRAMES;
    uint64_t death_count =
        atomic_load_explicit(&python_code_cache->death_count, memory_order_relaxed);
    if (!hasher->count || hasher->death_count != death_count || !has_same_callers(hasher, frame)) {
        if (!read_chain(hasher, frame))
            return 0;
        hasher->death_count = death_count;
    }
    return hash_with(hasher->outer_hash, link_of(frame));
}
