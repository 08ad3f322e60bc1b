// A plugin that opens another by its bare name, which only its own RUNPATH can find.
#include "common.h"

#include <dlfcn.h>

void plugin_run(void) {
    void *sibling = dlopen("libfirst.so", RTLD_NOW);
    CHECK(sibling);
    ((void (*)(void))dlsym(sibling, "plugin_run"))();
    keep(NULL);
}
