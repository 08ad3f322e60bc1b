#include "runtime/entry_points.h"

#include "runtime/rebind.h"

#include <string.h>

uintptr_t entry_pass_on(const struct entry_point *entry, const struct entry_call *call) {
    const uintptr_t *given = call->arguments;
    return (*entry->real)(given[0], given[1], given[2], given[3], given[4], given[5]);
}

size_t entry_asked_size(const struct entry_point *entry, const struct entry_call *call) {
    size_t count = entry->count ? call->arguments[entry->count - 1] : 1, size;
    return __builtin_mul_overflow(count, call->arguments[entry->size - 1], &size) ? SIZE_MAX : size;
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

static uintptr_t allocate(const struct entry_point *entry, const struct entry_call *call) {
    struct thread *thread = hooks_before_allocating();
    uintptr_t result = entry_pass_on(entry, call);
    void *block = (void *)result;
    if (entry->kind == ENTRY_ALLOCATES_INTO)
        block = (int)result == 0 ? *(void **)call->arguments[0] : NULL;
    if (block)
        hooks_after_allocating(thread, call->caller, block, size_of(entry, call, block));
    return result;
}

static uintptr_t release(const struct entry_point *entry, const struct entry_call *call) {
    struct thread *thread = hooks_before_freeing(call->caller, (void *)call->arguments[0]);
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
    if (thread && !*session.can_skip_ordering)
        events_reallocate_begin(thread, call->caller, old_address);
    uintptr_t address = entry_pass_on(entry, call);
    if (address && !hooks_inner_call_recorded(thread, (void *)address))
        events_reallocate(thread_current(), call->caller, address, size, old_address);
    return address;
}

void entry_record_resize(struct caller caller, uintptr_t address, size_t size) {
    struct thread *thread = thread_current();
    // No other thread can have got the address, but a sampled recording ends the old block here.
    if (thread && !*session.can_skip_ordering)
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

// An allocator builds its functions on each other, and only the program's call is an event.
static bool bind_own_calls(const struct link_map *module, const struct rebinding *rebindings,
                           size_t count) {
    const ElfW(Rela) *calls = loader_dynamic_pointer(module, DT_JMPREL);
    const ElfW(Sym) *symbols = loader_dynamic_pointer(module, DT_SYMTAB);
    const char *names = loader_dynamic_pointer(module, DT_STRTAB);
    size_t call_count = calls ? loader_dynamic_value(module, DT_PLTRELSZ) / sizeof *calls : 0;
    for (const ElfW(Rela) *call = calls; call_count--; call++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(call->r_info)];
        const uintptr_t *slot = (const uintptr_t *)(module->l_addr + call->r_offset);
        uintptr_t address = module->l_addr + symbol->st_value;
        for (const struct rebinding *next = rebindings; next < rebindings + count; next++)
            if ((uintptr_t)next->function == address && *slot != address &&
                strcmp(next->name, names + symbol->st_name) == 0 &&
                loader_find(loader_first_module(), next->name).module == module &&
                !loader_write(module, slot, address))
                return false;
    }
    return true;
}

bool entry_points_hook(const struct link_map *module, const struct entry_point *const *entries,
                       size_t count, bool rebinds) {
    // Too large for a small stack. One thread at a time comes here.
    static struct rebinding rebindings[ENTRY_MOST_IN_MODULE];
    static struct loader_change changes[ENTRY_MOST_IN_MODULE];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const struct entry_point *entry = entries[i];
        const ElfW(Sym) *symbol = loader_symbol(module, entry->name);
        if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || *entry->real)
            continue;
        *entry->real = (entry_function *)(module->l_addr + symbol->st_value);
        rebindings[found] = (struct rebinding){entry->name, *entry->real, entry->hook};
        changes[found++] =
            (struct loader_change){&symbol->st_value, (uintptr_t)entry->hook - module->l_addr};
    }
    if ((rebinds && !bind_own_calls(module, rebindings, found)) ||
        !loader_write_together(module, changes, found))
        return false;
    bool is_done = true;
    for (const struct link_map *user = loader_first_module(); rebinds && user; user = user->l_next)
        if (user != module)
            is_done &= rebind_references(user, rebindings, found);
    return is_done;
}
