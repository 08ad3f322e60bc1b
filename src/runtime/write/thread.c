#include "runtime/write/thread.h"

enum {
    SLOTS_PER_THREAD = 4,
    // Each new thread asks the kernel about this many others, which bounds the unused states.
    LIVENESS_CHECKS = 4,
    MAX_NESTING = 8,
};

static struct thread *_Atomic all_threads[POOL_MAX_RINGS];
static _Atomic uint32_t thread_count;
static _Atomic uint32_t next_to_check;
static _Atomic uint64_t last_serial;

static struct thread *claim_ended(uint32_t tid) {
    uint32_t count = atomic_load(&thread_count);
    for (uint32_t i = 0; i < LIVENESS_CHECKS && i < count; i++) {
        struct thread *thread =
            atomic_load(&all_threads[atomic_fetch_add(&next_to_check, 1) % count]);
        uint32_t old_tid = thread ? atomic_load(&thread->tid) : tid;
        if (old_tid != tid && os_thread_has_ended(tracer.pid, old_tid) &&
            atomic_compare_exchange_strong(&thread->tid, &old_tid, tid))
            return thread;
    }
    return NULL;
}

static struct thread *create(uint32_t tid) {
    uint32_t index = atomic_load(&thread_count);
    do {
        if (index == POOL_MAX_RINGS)
            return NULL;
    } while (!atomic_compare_exchange_weak(&thread_count, &index, index + 1));
    struct thread *thread = system_map(sizeof *thread);
    if (!thread || !ring_writer_start(&thread->writer)) {
        tracer_stop(POOL_PROBLEM_NO_MEMORY);
        return NULL;
    }
    atomic_store(&thread->tid, tid);
    unwinder_init(&thread->unwinder);
    atomic_store(&all_threads[index], thread);
    return thread;
}

// After a signal handler jumped out of a hook, from any instruction of it.
static void recover(struct thread *thread) {
    ring_writer_finish_move(&thread->writer);
    unwinder_reset(&thread->unwinder);
    thread->busy_slot = NULL;
}

// A ring's reader passes over all that comes before this.
static void introduce(struct thread *thread) {
    thread->recording_number = atomic_load(&tracer.recording_number);
    thread->scope = thread->sent_scope = 0;
    unwinder_forget_stacks(&thread->unwinder); // And so their numbers.
    struct wire_thread fields = {.serial = thread->serial, .tid = atomic_load(&thread->tid)};
    ring_writer_put(
        &thread->writer,
        &(struct notice){.kind = WIRE_THREAD, .need = RECORD_REQUIRED, .fields = &fields});
}

static void send_name(struct thread *thread) {
    struct wire_thread_name name = {.tid = atomic_load(&thread->tid), .is_initial = true};
    os_thread_name(name.name);
    ring_writer_put(
        &thread->writer,
        &(struct notice){.kind = WIRE_THREAD_NAME, .need = RECORD_REQUIRED, .fields = &name});
}

static bool is_introduced(const struct thread *thread) {
    return thread->recording_number == atomic_load(&tracer.recording_number);
}

void thread_forget_all(void) {
    for (uint32_t count = atomic_exchange(&thread_count, 0); count--;)
        atomic_store(&all_threads[count], NULL);
}

// With signals blocked. The state is the caller's, but no lookup finds it yet.
static struct thread *acquire(uint32_t tid, uint64_t serial) {
    struct thread *thread = claim_ended(tid);
    if (!thread)
        thread = create(tid);
    if (!thread)
        return NULL;
    atomic_store(&thread->pointer, 0);
    if (thread->busy_slot)
        recover(thread);
    thread->notes = (struct hook_notes){0};
    thread->serial = serial;
    thread->for_handlers = NULL;
    unwinder_start(&thread->unwinder, tid == tracer.pid && !tracer.lacks_first_thread);
    introduce(thread);
    return thread;
}

static struct thread *start_thread(uintptr_t pointer) {
    struct thread *thread = acquire(os_acting_thread_id(), atomic_fetch_add(&last_serial, 1) + 1);
    if (!thread)
        return NULL;
    send_name(thread);
    atomic_store(&thread->mark, cpu_thread_mark(pointer));
    atomic_store(&thread->pointer, pointer);
    return thread;
}

static struct thread *_Atomic *slot_of(uintptr_t pointer, size_t step) {
    size_t slot = (thread_home_slot(pointer) + step) % TRACER_THREAD_SLOTS;
    return &tracer.fork_state->thread_slots[slot];
}

// The slots only speed up the search of all threads, so losing one does no harm.
static void remember(struct thread *thread, uintptr_t pointer) {
    size_t step = 0;
    for (; step < SLOTS_PER_THREAD - 1; step++) {
        const struct thread *other = atomic_load(slot_of(pointer, step));
        uintptr_t other_pointer = other ? atomic_load(&other->pointer) : pointer;
        size_t distance = thread_home_slot(pointer) + step - thread_home_slot(other_pointer);
        if (other_pointer == pointer || distance % TRACER_THREAD_SLOTS >= SLOTS_PER_THREAD)
            break;
    }
    atomic_store(slot_of(pointer, step), thread);
}

static struct thread *search_all(uintptr_t pointer) {
    for (uint32_t i = 0, count = atomic_load(&thread_count); i < count; i++) {
        struct thread *thread = atomic_load(&all_threads[i]);
        if (thread_is_own(thread, pointer))
            return thread;
    }
    return NULL;
}

SLOW_PATH struct thread *thread_find(void) {
    uintptr_t pointer = cpu_thread_pointer();
    for (size_t step = 1; step < SLOTS_PER_THREAD; step++) {
        struct thread *thread = atomic_load(slot_of(pointer, step));
        if (thread_is_own(thread, pointer))
            return thread;
    }
    uint64_t mask = os_block_signals();
    struct thread *thread = search_all(pointer);
    if (!thread)
        thread = start_thread(pointer);
    if (thread && !thread->busy_slot) {
        // In this order, so that a recording that begins meanwhile either clears the slot or is
        // seen.
        remember(thread, pointer);
        if (!is_introduced(thread)) {
            introduce(thread);
            send_name(thread);
        }
    }
    os_restore_signals(mask);
    return thread;
}

// A handler that jumped out of a hook leaves its state busy. A frame no deeper than that hook's,
// on the same stack, proves that the hook is gone.
static bool was_abandoned(const struct thread *thread, const uintptr_t *return_slot) {
    struct address_range stack = thread->unwinder.bounds.known;
    return return_slot >= thread->busy_slot && address_range_holds(stack, (uintptr_t)return_slot) &&
           address_range_holds(stack, (uintptr_t)thread->busy_slot) && !os_is_on_signal_stack();
}

SLOW_PATH struct thread *thread_enter_nested(struct thread *thread, const uintptr_t *return_slot) {
    uint64_t mask = os_block_signals();
    for (int nesting = 0; thread && thread->busy_slot; nesting++) {
        if (was_abandoned(thread, return_slot)) {
            recover(thread);
            break;
        }
        if (!thread->for_handlers && nesting < MAX_NESTING)
            thread->for_handlers = acquire(atomic_load(&thread->tid), thread->serial);
        thread = thread->for_handlers;
    }
    if (thread && !is_introduced(thread))
        introduce(thread);
    if (thread)
        thread->busy_slot = return_slot;
    os_restore_signals(mask);
    return thread;
}
