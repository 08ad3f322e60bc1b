// Records the calls of a function that has a heap of its own.
#include "runtime/patch/x86_64/site.h"

#include "runtime/write/notices.h"
#include "runtime/write/peak_watch.h"

// A forked child's trace inherits its parent's blocks, but not which pool each is in.
static atomic_bool has_used_pools, owes_warning_of_pools;

void site_hooks_after_fork(void) {
    atomic_store(&owes_warning_of_pools, atomic_load(&has_used_pools));
}

static uintptr_t argument(const struct site_call *call, uint8_t place) {
    return place ? call->call.arguments[place - 1] : 0;
}

static uintptr_t pass_on(const struct site_call *call) {
    return call->call.pass_on(&call->call);
}

// One function of the heap may reach another through a third that is not hooked. The thread's notes
// then keep the block from being recorded twice, as they do for malloc, whose block may have the
// same address.
static uintptr_t note_of(const struct site_call *call, uintptr_t address) {
    enum { HEAP_SHIFT = 48 };
    return address ^ (uintptr_t)call->site->heap << HEAP_SHIFT;
}

static void send_pool_notice(const struct site_call *call, enum wire_kind kind,
                             struct caller caller, const void *fields) {
    if (!(atomic_load_explicit(&tracer.pool->skip_reasons, memory_order_relaxed) & POOL_IS_PAUSED))
        notice_send(thread_current(), caller,
                    &(struct notice){.kind = kind, .heap = call->site->heap, .fields = fields});
}

static void allocate(const struct site_call *call) {
    const struct site *site = call->site;
    struct caller caller = call->call.caller;
    uintptr_t old_address = argument(call, site->arguments.block);
    size_t size = entry_asked_size(&site->entry, &call->call);
    if (old_address)
        events_heap_reallocate_begin(caller, site->heap, old_address);
    hooks_before_allocating();
    uintptr_t address = pass_on(call);
    struct thread *thread = thread_current();
    if (!thread || (!address && !old_address && !size))
        return;
    if (thread->notes.last_allocated != note_of(call, address)) {
        if (old_address)
            events_heap_reallocate(caller, site->heap, address, size, old_address);
        else
            events_heap_allocate(caller, site->heap, address, size);
    }
    thread->notes.last_allocated = note_of(call, address);
    if (site->arguments.pool && !atomic_load(&has_used_pools))
        atomic_store(&has_used_pools, true);
    if (address && site->arguments.pool)
        send_pool_notice(call, WIRE_POOL_ADD, NO_CALLER,
                         &(struct wire_pool_block){.pool = argument(call, site->arguments.pool),
                                                   .address = address});
}

static void free_block(const struct site_call *call) {
    uintptr_t address = argument(call, call->site->arguments.block);
    struct thread *thread = thread_current();
    if (!address || !thread || thread->notes.already_freed == note_of(call, address)) {
        pass_on(call);
        return;
    }
    events_heap_free(call->call.caller, call->site->heap, address);
    uintptr_t outer = thread->notes.already_freed;
    thread->notes.already_freed = note_of(call, address);
    pass_on(call);
    thread->notes.already_freed = outer;
}

static void free_chain(const struct site_call *call) {
    uintptr_t link_offset = call->call.arguments[2];
    for (uintptr_t address = call->call.arguments[1]; address;
         address = *(const uintptr_t *)(address + link_offset))
        events_heap_free(call->call.caller, call->site->heap, address);
    pass_on(call);
}

// The call may run the program's code, which may still use the blocks and free some. So they end
// after it. By then the pool's address may be another pool's, so they are set apart before it.
static void release_pool(const struct site_call *call) {
    struct wire_address pool = {.address = argument(call, call->site->arguments.pool)};
    if (atomic_load(&owes_warning_of_pools) && atomic_exchange(&owes_warning_of_pools, false))
        notice_warning(
            LACK_ALLOCATOR,
            "a forked child released a pool, so blocks that the pool had before the fork may only seem to be live; judge those in the parent's trace");
    peak_watch_before_free(pool.address);
    send_pool_notice(call, WIRE_POOL_RELEASE_BEGIN, NO_CALLER, &pool);
    pass_on(call);
    send_pool_notice(call, WIRE_POOL_RELEASE, call->call.caller, &pool);
}

void site_record_hook(const struct site_call *call) {
    const struct site *site = call->site;
    if (site->role == PATCH_FREES_CHAIN)
        free_chain(call);
    else if (site->arguments.size)
        allocate(call);
    else if (site->arguments.block)
        free_block(call);
    else
        release_pool(call);
}
