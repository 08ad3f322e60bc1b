#include "runtime/patch/patches.h"

#include "runtime/hooks/linux/allocators.h"
#include "runtime/linux/modules/modules.h"
#include "runtime/linux/os.h"
#include "runtime/linux/unseen.h"
#include "runtime/linux/variant.h"
#include "runtime/patch/x86_64/catalog.h"
#include "runtime/patch/x86_64/placement.h"
#include "runtime/patch/x86_64/roles.h"
#include "runtime/write/notices.h"

#include <string.h>

// Counted in naps, since the time for which a process is stopped is not time spent waiting.
enum { NAP_NS = 50000000, MOST_NAPS = 1200, LEAST_UNHEARD_NAPS = 20 };

// But for the list, which only grows, all of this is under the lock of the table of modules.
static struct patched_module *_Atomic patched_modules;
static bool is_following, is_starting, is_after_constructors, has_malloc;

// What the plans so far have said, for forked children.
static struct {
    char warnings[PATCH_WARNING_BYTES];
    bool may_miss_frees, misses_calls;
} told;

static struct patch_exchange *exchange(void) {
    return &tracer.pool->patches;
}

void patches_replace(const char *name, void *hook, void **next) {
    catalog_add_replacement((struct replacement){.name = name, .hook = hook, .next = next});
}

// A recorder that is stopped holds up a running program no longer than it does at a full ring.
static bool is_unheard_for_too_long(uint32_t asked, uint32_t naps) {
    return !is_starting && atomic_load(&exchange()->heard) != asked && naps >= LEAST_UNHEARD_NAPS &&
           (uint64_t)naps * NAP_NS >= tracer.pool->settings.max_wait_ns;
}

// False if no answer came.
static bool ask(enum patch_question_kind kind) {
    struct patch_exchange *shared = exchange();
    if (!shared->entry_count)
        catalog_publish(shared);
    shared->question.kind = kind;
    uint32_t asked = atomic_fetch_add(&shared->asked, 1) + 1;
    system_wake(&shared->asked);
    for (uint32_t naps = 0, answered; (answered = atomic_load(&shared->answered)) != asked;
         naps++) {
        if (!tracer_has_reader() || is_unheard_for_too_long(asked, naps))
            return false;
        if (naps == MOST_NAPS) {
            tracer_stop(POOL_PROBLEM_STALLED);
            return false;
        }
        system_wait(&shared->answered, answered, NAP_NS);
    }
    return true;
}

// One on each line.
static void send_warnings(char *lines) {
    for (char *end; *lines; lines = end + (*end != '\0')) {
        for (end = lines; *end && *end != '\n';)
            end++;
        char after = *end;
        *end = '\0';
        notice_warning(LACK_ALLOCATOR, lines);
        *end = after;
    }
}

static void send_doubts(struct wire_doubts doubts, bool misses_calls) {
    if (doubts.may_miss_frees || doubts.may_have_older_blocks)
        notice_send(thread_current(), NO_CALLER,
                    &(struct notice){
                        .kind = WIRE_MALLOC_DOUBTS, .need = RECORD_REQUIRED, .fields = &doubts});
    if (misses_calls)
        unseen_calls(NULL);
}

static void append(char text[PATCH_WARNING_BYTES], const char *more) {
    size_t length = strlen(text), added = strnlen(more, PATCH_WARNING_BYTES - 1 - length);
    memcpy(text + length, more, added);
    text[length + added] = '\0';
}

static void tell(struct patch_plan *plan) {
    send_warnings(plan->warning);
    send_doubts((struct wire_doubts){.may_miss_frees = plan->may_miss_frees,
                                     .may_have_older_blocks =
                                         is_starting && is_after_constructors && plan->count},
                plan->misses_calls);
    if (*told.warnings && *plan->warning)
        append(told.warnings, "\n");
    append(told.warnings, plan->warning);
    told.may_miss_frees |= plan->may_miss_frees;
    told.misses_calls |= plan->misses_calls;
}

void patches_after_fork(void) {
    site_hooks_after_fork();
    for (struct patched_module *module = patched_modules; module; module = module->next)
        if (atomic_load(&module->has_warned))
            notice_warning(LACK_ALLOCATOR, module->warning_on_use);
    send_warnings(told.warnings);
    send_doubts((struct wire_doubts){.may_miss_frees = told.may_miss_frees}, told.misses_calls);
}

static void give_up(struct patch_plan *plan, const char *reason) {
    *plan->warning = '\0';
    append(plan->warning, "the allocation functions in ");
    append(plan->warning, exchange()->question.path);
    append(plan->warning, " are not recorded, since ");
    append(plan->warning, reason);
    plan->may_miss_frees = plan->misses_calls = false;
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size_bytes) {
    for (size_t i = 0; i < size_bytes; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3u;
    return hash;
}

static uint64_t hash_of(const struct patch_plan *plan) {
    uint64_t hash = hash_bytes(plan->count, plan->heaps, plan->heap_count * sizeof *plan->heaps);
    for (size_t i = 0; i < plan->count; i++)
        hash = hash_bytes(hash, &plan->patches[i],
                          offsetof(struct patch, trampoline) + sizeof(struct trampoline));
    return hash;
}

static bool is_slot(uintptr_t address) {
    for (struct patched_module *module = patched_modules; module; module = module->next)
        if (address - module->slots_addr < module->site_count * PATCH_SLOT_BYTES)
            return true;
    return false;
}

// A jump of ours is left when a recorder was killed.
static bool matches_memory(const struct patch_plan *plan, const struct module_layout *layout) {
    for (const struct patch *patch = plan->patches; patch < plan->patches + plan->count; patch++) {
        uintptr_t address = layout->segments.load_bias + patch->function_addr;
        struct dwarf_cursor bytes = segments_bytes_from(layout->segments, address);
        if (patch_has_jump(patch) &&
            (dwarf_cursor_left(&bytes) < PATCH_JUMP_BYTES ||
             (memcmp((const void *)address, patch->trampoline.original, PATCH_JUMP_BYTES) != 0 &&
              !is_slot(placement_jump_target(address)))))
            return false;
    }
    return true;
}

static struct patched_module *place(const struct patch_plan *plan,
                                    const struct module_layout *layout, bool is_executable) {
    uint64_t plan_hash = hash_of(plan);
    for (struct patched_module *module = patched_modules; module; module = module->next)
        if (module->start_addr == layout->start_addr && module->plan_hash == plan_hash)
            return module;
    struct patched_module *module = placement_create(plan, layout, is_executable);
    if (module) {
        module->plan_hash = plan_hash;
        module->next = patched_modules;
        patched_modules = module;
    }
    return module;
}

// A wrapper in the executable that asks the loader for the next malloc must not get our hook, or
// each call would be recorded twice.
static void withdraw_hooks_behind(const struct patch_plan *plan) {
    for (const struct patch *patch = plan->patches; patch < plan->patches + plan->count; patch++) {
        struct catalog_item item = catalog_item(patch->entry);
        if (patch->role == PATCH_IS_ENTRY && item.group == PATCH_GROUP_C &&
            loader_symbol(loader_first_module(), item.name))
            variant_withdraw(item.name);
    }
}

static void carry_out(struct patch_plan *plan, const struct module_layout *layout) {
    struct patch_question *question = &exchange()->question;
    if (!matches_memory(plan, layout)) {
        give_up(plan, "their code is not that of the file; remove any breakpoint or probe on them");
        return;
    }
    // Other threads are running then, and only the recorder can stop them.
    bool is_late = is_starting && tracer.is_attached;
    struct patched_module *module = place(plan, layout, question->is_executable);
    if (module)
        roles_assign(module, plan, is_late);
    if (!module || (!is_late && !placement_write_jumps(module, plan))) {
        give_up(plan, "the system forbids changing code, or has no room for it nearby; allow "
                      "writable code (MemoryDenyWriteExecute, or SELinux's execmem and execmod)");
        return;
    }
    atomic_store(&module->is_active, true);
    if (plan->has_malloc)
        withdraw_hooks_behind(plan);
    question->slots_runtime_addr = module->slots_addr;
    question->lacks_jumps = is_late;
    if (tracer.is_attached)
        ask(PATCH_HAS_PLACED_PLAN);
}

// The program's libc and its loader have no allocator to patch unless the user names one.
static bool is_of_system(const struct link_map *link) {
    return link == loader_state().module || loader_symbol(link, "__libc_start_main");
}

static void warn_of_unsearched(const struct link_map *link) {
    static char warning[PATCH_WARNING_BYTES];
    *warning = '\0';
    append(warning, "any allocator that is linked into ");
    append(warning, link->l_name);
    append(warning, " is not recorded, since the recorder did not answer as that was loaded; "
                    "record with a longer --max-wait");
    notice_warning(LACK_ALLOCATOR, warning);
}

void patches_add_module(const struct link_map *link) {
    if (!is_following || !tracer_is_recording() || !exchange()->is_served)
        return;
    struct module_layout layout = module_layout_of(link);
    bool is_executable = link == loader_first_module();
    bool is_vdso = layout.start_addr == os_auxiliary_value(AT_SYSINFO_EHDR);
    if (!is_executable && (link == loader_own_module() || is_vdso))
        return;
    bool can_only_replace = !is_executable && is_of_system(link) && !exchange()->has_hooks;
    if (can_only_replace && !catalog_has_replacements())
        return;
    // The recorder may yet read a question that was given up on.
    if (atomic_load(&exchange()->answered) != atomic_load(&exchange()->asked)) {
        warn_of_unsearched(link);
        return;
    }
    struct patch_question *question = &exchange()->question;
    question->is_executable = is_executable;
    question->is_interposed =
        !is_executable && (is_of_system(link) || hooks_allocators_cover(link) ||
                           link == loader_find_next("malloc").module);
    module_describe(link, &layout, &question->module, question->path);
    if (!ask(PATCH_WANTS_PLAN)) {
        warn_of_unsearched(link);
        return;
    }
    struct patch_plan *plan = &exchange()->plan;
    if (plan->count)
        carry_out(plan, &layout);
    has_malloc |= plan->has_malloc;
    // The trace lacks no call for want of those.
    if (!can_only_replace)
        tell(plan);
}

void patches_remove_module(uintptr_t start_addr) {
    for (struct patched_module *module = patched_modules; module; module = module->next) {
        if (module->start_addr == start_addr) {
            atomic_store(&module->is_active, false);
            roles_withdraw(module);
        }
    }
}

static void start_with_fixed_modules(void) {
    memset(&told, 0, sizeof told);
    has_malloc = false;
    is_following = is_starting = true;
    modules_each(patches_add_module);
    is_starting = false;
    if (exchange()->has_hooks)
        ask(PATCH_HAS_STARTED);
}

bool patches_start(bool has_run_constructors) {
    if (!tracer_is_recording() || !exchange()->is_served)
        return false;
    is_after_constructors = has_run_constructors;
    modules_while_fixed(start_with_fixed_modules);
    return has_malloc;
}

static void stop_with_fixed_modules(void) {
    is_following = false;
    for (struct patched_module *module = patched_modules; module; module = module->next)
        atomic_store(&module->is_active, false);
}

void patches_stop(void) {
    modules_while_fixed(stop_with_fixed_modules);
}

bool patches_is_allocator_call(struct caller caller) {
    for (struct patched_module *module = patched_modules; module; module = module->next) {
        const struct site *site =
            atomic_load(&module->is_active) ? site_at(module, *caller.return_slot - 1) : NULL;
        if (site && site->role == PATCH_MAPS_FOR_ALLOCATOR)
            return true;
    }
    return patched_modules && site_is_in_allocator(caller);
}
