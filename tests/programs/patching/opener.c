// opener PLUGIN TIMES: loads the plugin, runs it and unloads it.
#include "../common.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    CHECK(argc == 3);
    for (int left = atoi(argv[2]); left > 0; left--) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        CHECK(plugin);
        ((void (*)(void))dlsym(plugin, "plugin_run"))();
        CHECK(dlclose(plugin) == 0);
    }
}
