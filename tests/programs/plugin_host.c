// Runs the plugins that follow the scenario's name, and says where each one's code was.
#include "common.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>

enum { ROUNDS = 100 };

static char **paths;
static atomic_bool is_done;

FRAME static void *run_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    CHECK(plugin);
    void (*run)(void) = (void (*)(void))dlsym(plugin, "plugin_run");
    say("%p", (void *)run);
    run();
    return plugin;
}

FRAME static void keep_loaded(void) {
    for (char **path = paths; *path; path++)
        run_plugin(*path);
}

FRAME static void one_at_a_time(void) {
    for (char **path = paths; *path; path++)
        dlclose(run_plugin(*path));
}

// Each line of input runs the first plugin afresh.
FRAME static void on_request(void) {
    while (wait_for_line())
        dlclose(run_plugin(paths[0]));
}

FRAME static void keeping_dlerror(void) {
    CHECK(!dlopen("/no/such/library.so", RTLD_NOW));
    free(keep(malloc(1)));
    say("%s", dlerror());
}

static int allocate_in_callback(struct dl_phdr_info *module, size_t size, void *unused) {
    free(keep(malloc(size)));
    return 0;
}

static void *play_role(void *index) {
    if ((uintptr_t)index == 0) {
        for (int round = 0; round < ROUNDS; round++)
            one_at_a_time();
        is_done = true;
    }
    while (!is_done) {
        if ((uintptr_t)index == 1)
            dl_iterate_phdr(allocate_in_callback, NULL);
        else
            free(keep(malloc(24)));
        sched_yield();
    }
    return NULL;
}

FRAME static void among_threads(void) {
    run_threads(play_role, 4);
}

static void *cycle_own_plugin(void *index) {
    for (int round = 0; round < ROUNDS; round++)
        dlclose(run_plugin(paths[(uintptr_t)index]));
    return NULL;
}

FRAME static void on_two_threads(void) {
    run_threads(cycle_own_plugin, 2);
}

int main(int argc, char **argv) {
    paths = argv + 2;
    SCENARIO(keep_loaded)
    SCENARIO(one_at_a_time)
    SCENARIO(on_request)
    SCENARIO(keeping_dlerror)
    SCENARIO(among_threads)
    SCENARIO(on_two_threads)
    return NO_SUCH_SCENARIO;
}
