// The short way for the busiest calls, at about the cost of an interposed one (bench/patching.py).
// A stub jumps straight here, with its site in the place of a sixth argument.
#include "runtime/patch/x86_64/site.h"

#include "runtime/linux/hints.h"
#include "runtime/write/sampling.h"

typedef uintptr_t five_words(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

// A tail call, so the function finds the stack as its caller left it.
#define PASS_ON(site, ...) ((five_words *)(site)->trampoline_addr)(__VA_ARGS__)

static uintptr_t allocate_quickly(uintptr_t size, uintptr_t b, uintptr_t c, uintptr_t d,
                                  uintptr_t e, const struct site *site) {
    struct caller caller = CALLER();
    if (UNLIKELY(!site_takes_call(site, caller)))
        return PASS_ON(site, size, b, c, d, e);
    struct thread *thread = hooks_before_allocating();
    if (UNLIKELY(!thread)) {
        events_count_drop();
        return PASS_ON(site, size, b, c, d, e);
    }
    bool is_left_out = sampling_passes_allocation(size, (const void *)*caller.return_slot);
    volatile uintptr_t mark = SITE_FRAME_MARK;
    thread->notes.outer_call = &mark;
    struct call_options options = {.form = site->entry.form};
    if (options.form)
        hooks_before_operator(thread, size, options);
    uintptr_t address = site_call_directly(size, b, c, d, e, site);
    if (options.form)
        hooks_after_operator(thread);
    thread->notes.outer_call = NULL;
    if (UNLIKELY(is_left_out))
        return address;
    if (!site->is_malloc)
        hints_note_function(*caller.return_slot, site->entry.name);
    if (LIKELY(!hooks_inner_call_recorded(thread, (void *)address)))
        hooks_record_allocation(thread, caller, (void *)address, size, options);
    return address;
}

static uintptr_t free_quickly(uintptr_t address, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                              const struct site *site) {
    struct caller caller = CALLER();
    if (UNLIKELY(!site_takes_call(site, caller)))
        return PASS_ON(site, address, b, c, d, e);
    struct thread *thread =
        sampling_passes_free((const void *)address, (const void *)*caller.return_slot)
            ? NULL
            : hooks_before_freeing_with(caller, (const void *)address, site->entry.form);
    // A thread's first call may be a free, for which the allocator maps memory.
    volatile uintptr_t mark = SITE_FRAME_MARK;
    if (LIKELY(thread))
        thread->notes.outer_call = &mark;
    uintptr_t result = site_call_directly(address, b, c, d, e, site);
    if (LIKELY(thread))
        thread->notes.outer_call = NULL;
    hooks_after_freeing(thread);
    return result;
}

void *site_quick_way(const struct entry_point *entry) {
    bool is_plain = entry->size == 1 && !entry->count && !entry->alignment && !entry->flags &&
                    !entry->usable && !entry->is_zeroed && !entry->is_page_aligned &&
                    !entry->returns_pair;
    if (entry->kind == ENTRY_ALLOCATES && is_plain)
        return allocate_quickly;
    return entry->kind == ENTRY_FREES && entry->block <= 1 ? free_quickly : NULL;
}
