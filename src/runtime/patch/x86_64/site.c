#include "runtime/patch/x86_64/site.h"

#include "runtime/hooks/linux/allocator.h"
#include "runtime/write/notices.h"
#include "runtime/write/sampling.h"

const struct site *site_at(const struct patched_module *module, uintptr_t address) {
    size_t low = 0, high = module->site_count;
    if (address < module->sites[low].start_addr || address >= module->sites[high - 1].end_addr)
        return NULL;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (module->sites[middle].start_addr <= address)
            low = middle;
        else
            high = middle;
    }
    return address < module->sites[low].end_addr ? &module->sites[low] : NULL;
}

static bool records_blocks(const struct site *site) {
    if (site->role == PATCH_MAPS_FOR_ALLOCATOR) // Its calls are the allocator's own.
        return true;
    if (site->role == PATCH_IS_HOOK)
        return site->arguments.size || site->arguments.block;
    return site->role == PATCH_FREES_CHAIN || (site->role == PATCH_IS_ENTRY && !site->is_passed_on);
}

bool site_is_inner_call(const struct site *site, struct caller caller) {
    uintptr_t return_addr = *caller.return_slot;
    const struct site *outer = site_is_own_return(return_addr)
                                   ? ((const struct site *const *)caller.frame_register)[-1]
                                   : site_at(site->module, return_addr - 1);
    return outer && outer->heap == site->heap && records_blocks(outer) && records_blocks(site);
}

static uintptr_t pass_on_words(const struct entry_call *call) {
    return site_call_with_words(((const struct site_call *)call)->site, call->arguments);
}

// Fewer at the very top of a stack.
static size_t readable_words(const uintptr_t *first) {
    uintptr_t start = (uintptr_t)(first - 1), last = (uintptr_t)(first + SITE_STACK_WORDS - 1);
    struct address_range readable = {.low = start, .high = (start | (CPU_PAGE_BYTES - 1)) + 1};
    const struct thread *thread = thread_current();
    if (thread && address_range_holds(thread->unwinder.bounds.known, start) &&
        address_range_holds(thread->unwinder.bounds.known, last))
        return SITE_STACK_WORDS;
    return last < readable.high || address_range_grow(&readable, last)
               ? SITE_STACK_WORDS
               : (readable.high - (uintptr_t)first) / sizeof *first;
}

static uintptr_t pass_on_exactly(const struct entry_call *call) {
    const struct site_call *whole = (const struct site_call *)call;
    const uintptr_t *stack_words = call->caller.return_slot + 1;
    site_call_exactly(whole->site, whole->registers, stack_words, readable_words(stack_words));
    return whole->registers->rax;
}

ALWAYS_INLINE bool sampling_passes(const struct entry_point *entry, const struct entry_call *call) {
    const void *return_addr = (const void *)*call->caller.return_slot;
    if (LIKELY(!sampling.mean_bytes))
        return false;
    if (entry->kind == ENTRY_FREES)
        return sampling_passes_free((const void *)entry_block(entry, call), return_addr);
    return entry->kind == ENTRY_ALLOCATES &&
           sampling_passes_allocation(entry_asked_size(entry, call), return_addr);
}

ALWAYS_INLINE uintptr_t record_entry(const struct entry_point *entry, const struct entry_call *call,
                                     struct thread *thread) {
    volatile uintptr_t mark = SITE_FRAME_MARK;
    thread->notes.outer_call = &mark;
    uintptr_t result =
        sampling_passes(entry, call) ? call->pass_on(call) : allocator_record(entry, call);
    thread->notes.outer_call = NULL;
    return result;
}

bool site_is_in_allocator(struct caller caller) {
    const struct thread *thread = thread_current();
    const volatile uintptr_t *mark = thread ? thread->notes.outer_call : NULL;
    // One that was left behind may be on a stack that is gone by now.
    enum { MOST_DEPTH_BYTES = 64 << 10 };
    uintptr_t here = (uintptr_t)caller.return_slot;
    struct address_range readable = {.low = here, .high = (here | (CPU_PAGE_BYTES - 1)) + 1};
    return mark && (uintptr_t)mark - here < MOST_DEPTH_BYTES &&
           address_range_grow(&readable, (uintptr_t)mark) && *mark == SITE_FRAME_MARK;
}

static void warn_once(struct patched_module *module) {
    if (!atomic_load(&module->has_warned) && !atomic_exchange(&module->has_warned, true))
        notice_warning(LACK_ALLOCATOR, module->warning_on_use);
}

bool site_record(const struct site *site, struct site_registers *registers,
                 const uintptr_t *frame) {
    struct caller caller = cpu_caller_of(frame);
    if (UNLIKELY(!site_takes_call(site, caller)))
        return false;
    struct thread *thread = thread_current();
    if (UNLIKELY(!thread)) {
        events_count_drop();
        return false;
    }
    if (UNLIKELY(site->role == PATCH_WARNS)) {
        if (!site_is_in_allocator(caller))
            warn_once(site->module);
        return false;
    }
    const uintptr_t *given = registers->arguments;
    bool has_only_words = site->role == PATCH_IS_ENTRY && !site->entry.returns_pair;
    struct site_call call = {
        .call = {.caller = caller,
                 .arguments = {given[0], given[1], given[2], given[3], given[4], given[5]},
                 .pass_on = has_only_words ? pass_on_words : pass_on_exactly},
        .site = site,
        .registers = registers};
    if (UNLIKELY(site->heap)) {
        site_record_hook(&call);
        return true;
    }
    uintptr_t result = record_entry(&site->entry, &call.call, thread);
    // A function that returns nothing may have left its caller's value there.
    if (has_only_words && site->entry.kind != ENTRY_FREES)
        registers->rax = result;
    return true;
}
