#include "runtime/hooks/entry_points.h"
#include "runtime/write/peak_watch.h"

#include <string.h>

uintptr_t entry_pass_on(const struct entry_point *entry, const struct entry_call *call) {
    if (call->pass_on)
        return call->pass_on(call);
    const uintptr_t *given = call->arguments;
    return (*entry->real)(given[0], given[1], given[2], given[3], given[4], given[5]);
}

size_t entry_asked_size(const struct entry_point *entry, const struct entry_call *call) {
    size_t count = entry->count ? call->arguments[entry->count - 1] : 1;
    size_t size = call->arguments[entry->size - 1];
    return count > 1 && size > SIZE_MAX / count ? SIZE_MAX : count * size;
}

static size_t size_of(const struct entry_point *entry, const struct entry_call *call,
                      const void *block) {
    if (entry->size)
        return entry_asked_size(entry, call);
    if (entry->kind != ENTRY_COPIES_WIDE_TEXT)
        return strlen(block) + 1;
    size_t length = 0;
    while (((const uint16_t *)block)[length])
        length++;
    return (length + 1) * sizeof(uint16_t);
}

static struct call_options options_of(const struct entry_point *entry,
                                      const struct entry_call *call) {
    enum { FLAGS_ALIGNMENT_SHIFT = 0x3f, FLAGS_ZERO = 0x40 };
    uintptr_t flags = entry->flags ? call->arguments[entry->flags - 1] : 0;
    struct call_options options = {.form = entry->is_zeroed || flags & FLAGS_ZERO ? FORM_ZEROED
                                                                                  : entry->form};
    if (entry->alignment)
        options.alignment_bytes = call->arguments[entry->alignment - 1];
    else if (entry->is_page_aligned)
        options.alignment_bytes = CPU_PAGE_BYTES;
    else if (flags & FLAGS_ALIGNMENT_SHIFT)
        options.alignment_bytes = (size_t)1 << (flags & FLAGS_ALIGNMENT_SHIFT);
    return options;
}

static uintptr_t allocate(const struct entry_point *entry, const struct entry_call *call) {
    struct thread *thread = hooks_before_allocating();
    if (entry->form)
        hooks_before_operator(thread, entry_asked_size(entry, call), options_of(entry, call));
    uintptr_t result = entry_pass_on(entry, call);
    if (entry->form)
        hooks_after_operator(thread);
    void *block = (void *)result;
    if (entry->kind == ENTRY_ALLOCATES_INTO)
        block = (int)result == 0 ? *(void **)call->arguments[0] : NULL;
    if (block || entry->size)
        hooks_after_allocating_with(thread, call->caller, block, size_of(entry, call, block),
                                    options_of(entry, call));
    return result;
}

static uintptr_t release(const struct entry_point *entry, const struct entry_call *call) {
    struct thread *thread =
        hooks_before_freeing_with(call->caller, (void *)entry_block(entry, call), entry->form);
    uintptr_t result = entry_pass_on(entry, call);
    hooks_after_freeing(thread);
    return result;
}

static uintptr_t reallocate(const struct entry_point *entry, const struct entry_call *call) {
    uintptr_t old_address = call->arguments[entry->block - 1];
    size_t size = entry_asked_size(entry, call);
    if (!old_address)
        return allocate(entry, call);
    if (size == 0) {
        struct thread *freeing = hooks_before_freeing(call->caller, (void *)old_address);
        uintptr_t address = allocate(entry, call);
        hooks_after_freeing(freeing);
        return address;
    }
    struct thread *thread = hooks_before_allocating();
    peak_watch_before_free(old_address);
    if (thread && !*tracer.can_skip_ordering)
        events_reallocate_begin(thread, call->caller, old_address);
    uintptr_t address = entry_pass_on(entry, call);
    if (!hooks_inner_call_recorded(thread, (void *)address))
        events_reallocate(thread_current(), call->caller, address, size, old_address);
    if (thread)
        thread->notes.last_allocated = hooks_result((void *)address);
    return address;
}

void entry_record_resize(struct caller caller, uintptr_t address, size_t size) {
    struct thread *thread = thread_current();
    // No other thread can have got the address, but a sampled recording ends the old block here.
    if (thread && !*tracer.can_skip_ordering)
        events_reallocate_begin(thread, caller, address);
    events_reallocate(thread, caller, address, size, address);
}

uintptr_t entry_record(const struct entry_point *entry, const struct entry_call *call) {
    switch (entry->kind) {
    case ENTRY_FREES:
        return release(entry, call);
    case ENTRY_REALLOCATES:
        return reallocate(entry, call);
    case ENTRY_IS_SPECIAL:
        return entry->special(entry, call);
    default:
        return allocate(entry, call);
    }
}
