#include "runtime/linux/variant.h"

#include "runtime/hooks/linux/hooks.h"
#include "runtime/hooks/linux/musl_malloc.h"
#include "runtime/linux/modules/loader_watch.h"
#include "runtime/linux/modules/rebind.h"

#include <dlfcn.h>
#include <string.h>

enum { MAX_HOOKS = 320 };

static struct rebinding hooks[MAX_HOOKS];
static size_t hook_count;

struct group {
    struct rebinding *hooks;
    size_t count;
    bool was_installed, has_failed;
};

static struct group memory_group, process_group;

// Calls from inside the executable to its own malloc cannot be seen, nor any in a static one.
static bool can_hook_malloc;

struct definition variant_find_next(const char *name, void *hook) {
    struct definition found = loader_find(loader_first_module(), name);
    if (!found.module || found.module == loader_first_module())
        return found;
    hooks[hook_count++] =
        (struct rebinding){.name = name, .function = found.address, .replacement = hook};
    can_hook_malloc |= strcmp(name, "malloc") == 0;
    return musl_malloc_unnest(name, found);
}

void variant_withdraw(const char *name) {
    (void)name;
}

void variant_start(void) {
    if (memory_group.hooks)
        return;
    hooks_memory_start();
    memory_group = (struct group){.hooks = hooks, .count = hook_count};
    hooks_process_start();
    process_group = (struct group){.hooks = hooks + memory_group.count,
                                   .count = hook_count - memory_group.count};
}

static void start_with_fixed_list(void *unused) {
    (void)unused;
    variant_start();
}

static void redefine_all(void *context) {
    struct group *group = context;
    for (size_t i = 0; i < group->count; i++)
        group->has_failed |= !rebind_definition(&group->hooks[i]);
}

static void rebind_all(void *context) {
    struct group *group = context;
    for (const struct link_map *module = loader_first_module(); module; module = module->l_next)
        group->has_failed |= !rebind_references(module, group->hooks, group->count);
}

// Hooks and a thread must not outlive their code. This also waits for any dlopen() under way,
// whose module may be half bound. With no dlopen(), there can be neither problem.
static void stay_loaded(void) {
    __typeof__(dlopen) *open_module = loader_find(loader_first_module(), "dlopen").address;
    const struct link_map *own = loader_own_module();
    if (open_module && own)
        open_module(own == loader_first_module() ? NULL : own->l_name,
                    RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static void install(struct group *group) {
    if (group->was_installed)
        return;
    group->was_installed = true;
    loader_with_fixed_list(redefine_all, group);
    stay_loaded();
    loader_with_fixed_list(rebind_all, group);
}

bool variant_install_hooks(bool wants_malloc) {
    loader_with_fixed_list(start_with_fixed_list, NULL);
    install(&process_group);
    if (wants_malloc && can_hook_malloc)
        install(&memory_group);
    bool is_hooked = memory_group.was_installed && !memory_group.has_failed;
    if (!is_hooked)
        loader_watch_install();
    return wants_malloc && is_hooked;
}

static void turn_round(struct group *group) {
    for (struct rebinding *hook = group->hooks; hook < group->hooks + group->count; hook++)
        *hook = (struct rebinding){
            .name = hook->name, .function = hook->replacement, .replacement = hook->function};
}

static void uninstall(struct group *group) {
    if (!group->was_installed)
        return;
    turn_round(group);
    group->was_installed = false;
    install(group);
    turn_round(group);
    group->was_installed = group->has_failed = false;
}

void variant_remove_hooks(void) {
    uninstall(&memory_group);
    uninstall(&process_group);
}
