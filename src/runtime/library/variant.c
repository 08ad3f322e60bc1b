#include "runtime/variant.h"

#include "runtime/hooks.h"
#include "runtime/loader_watch.h"
#include "runtime/rebind.h"

#include <dlfcn.h>
#include <string.h>

enum { MAX_HOOKS = 64 };

static struct rebinding hooks[MAX_HOOKS];
static size_t hook_count;
// Calls from inside the executable to its own malloc cannot be seen, nor any in a static one.
static bool can_hook_malloc;

struct definition variant_find_next(const char *name, void *hook) {
    struct definition found = loader_find(loader_first_module(), name);
    if (!found.module || found.module == loader_first_module())
        return found;
    hooks[hook_count++] = (struct rebinding){name, found.address, hook};
    can_hook_malloc |= strcmp(name, "malloc") == 0;
    return found;
}

void variant_withdraw(const char *name) {
    (void)name;
}

void variant_start(void) {
    static bool has_started;
    if (!has_started)
        hooks_find_next();
    has_started = true;
}

static void redefine_all(void *has_failed) {
    variant_start();
    for (size_t i = 0; can_hook_malloc && i < hook_count; i++)
        *(bool *)has_failed |= !rebind_definition(&hooks[i]);
}

static void rebind_all(void *has_failed) {
    for (const struct link_map *module = loader_first_module(); module; module = module->l_next)
        *(bool *)has_failed |= !rebind_references(module, hooks, hook_count);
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

bool variant_install_hooks(bool wants_malloc) {
    static bool has_tried, has_failed;
    bool is_first_try = wants_malloc && !has_tried;
    has_tried |= wants_malloc;
    if (is_first_try)
        loader_with_fixed_list(redefine_all, &has_failed);
    stay_loaded();
    if (is_first_try && can_hook_malloc)
        loader_with_fixed_list(rebind_all, &has_failed);
    bool is_hooked = has_tried && can_hook_malloc && !has_failed;
    if (!is_hooked)
        loader_watch_install();
    return wants_malloc && is_hooked;
}

int variant_start_thread(pthread_t *thread, void *(*run)(void *)) {
    return pthread_create(thread, NULL, run, NULL);
}

void variant_join_thread(pthread_t thread) {
    pthread_join(thread, NULL);
}
