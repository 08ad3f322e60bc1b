#include "runtime/patch/x86_64/roles.h"

#include "runtime/api/calls.h"
#include "runtime/hooks/linux/allocators.h"
#include "runtime/patch/x86_64/catalog.h"
#include "runtime/write/sampling.h"

#include <string.h>

// An allocator's special entries call other functions of it, through variables of which there is
// one set. The first module that has the allocator gets them.
static const struct patched_module *owners[PATCH_GROUP_COUNT];

// A heap's functions may lie in several modules. WIRE_NO_SUCH_HEAP if there are too many.
static uint32_t heap_number(const struct patch_heap *heap, bool is_late) {
    static struct {
        struct patch_heap heap;
        uint32_t number;
    } known[PATCH_MOST_HEAPS];
    size_t place = 0;
    while (place < PATCH_MOST_HEAPS && known[place].number &&
           strcmp(known[place].heap.name, heap->name) != 0)
        place++;
    if (place == PATCH_MOST_HEAPS)
        return WIRE_NO_SUCH_HEAP;
    if (!known[place].number) {
        known[place].heap = *heap;
        known[place].number = calls_create_heap(
            NO_CALLER, heap->name, heap->lies_in_malloc ? WIRE_PARENT_MALLOC : WIRE_PARENT_INFERRED,
            WIRE_HEAP_IS_HOOKED | (is_late ? WIRE_HEAP_IS_OLDER : 0));
    }
    return known[place].number;
}

static struct entry_point entry_of_hook(struct hook_arguments arguments) {
    enum entry_kind kind = !arguments.size   ? ENTRY_FREES
                           : arguments.block ? ENTRY_REALLOCATES
                                             : ENTRY_ALLOCATES;
    return (struct entry_point){.name = "malloc",
                                .kind = kind,
                                .block = arguments.block,
                                .size = arguments.size,
                                .count = arguments.count,
                                .alignment = arguments.alignment};
}

struct helper_search {
    const struct patched_module *module; // NULL finds none.
    const struct patch_plan *plan;
};

static void *find_helper(const void *context, const char *name) {
    const struct helper_search *search = context;
    for (size_t i = 0; search->module && i < search->plan->count; i++) {
        const struct patch *patch = &search->plan->patches[i];
        if (patch->role == PATCH_IS_HELPER && strcmp(catalog_item(patch->entry).name, name) == 0)
            return (void *)search->module->sites[i].start_addr;
    }
    return NULL;
}

static bool take_allocator(const struct patched_module *module, const struct patch_plan *plan,
                           enum patch_group group) {
    const struct allocator *allocator = catalog_allocator(group);
    if (!allocator || !allocator->start || owners[group] || hooks_allocators_have(allocator))
        return owners[group] == module;
    owners[group] = module;
    allocator->start(find_helper, &(struct helper_search){.module = module, .plan = plan});
    return true;
}

static void assign_entry(struct site *site, const struct patch_plan *plan,
                         struct catalog_item item) {
    if (!item.entry) {
        site->is_passed_on = true;
        return;
    }
    site->entry = *item.entry;
    if (!plan->tells_forms || sampling.mean_bytes)
        site->entry.form = FORM_PLAIN;
    site->is_malloc = strcmp(item.name, "malloc") == 0;
    bool is_owner = take_allocator(site->module, plan, item.group);
    if (is_owner && item.entry->real)
        *item.entry->real = (entry_function *)site->trampoline_addr;
    const struct allocator *allocator = catalog_allocator(item.group);
    site->is_passed_on = item.entry->kind == ENTRY_IS_SPECIAL && allocator &&
                         allocator->specials_need_start && !is_owner;
}

void roles_assign(struct patched_module *module, const struct patch_plan *plan, bool is_late) {
    memcpy(module->warning_on_use, plan->warning_on_use, sizeof module->warning_on_use);
    atomic_store(&module->has_warned, false);
    for (size_t i = 0; i < plan->count; i++) {
        const struct patch *patch = &plan->patches[i];
        struct site *site = &module->sites[i];
        site->role = patch->role;
        site->arguments = patch->arguments;
        site->heap = patch->heap ? heap_number(&plan->heaps[patch->heap - 1], is_late) : 0;
        if (patch->role == PATCH_IS_ENTRY)
            assign_entry(site, plan, catalog_item(patch->entry));
        else if (patch->role == PATCH_IS_HOOK)
            site->entry = entry_of_hook(patch->arguments);
    }
}

void roles_withdraw(const struct patched_module *module) {
    for (enum patch_group group = 0; group < PATCH_GROUP_COUNT; group++) {
        if (owners[group] != module)
            continue;
        const struct allocator *allocator = catalog_allocator(group);
        allocator->start(find_helper, &(struct helper_search){0});
        for (size_t i = 0; i < allocator->entry_count; i++)
            *allocator->entries[i]->real = NULL;
        owners[group] = NULL;
    }
}
