// Loads the plugin in argv[2] so that its path is of no use afterwards, as loaders of bundled
// native libraries do, and runs it. It starts on a line of input, and ends at the end of its input.
#include "common.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

static void *load_from_memory(const char *path, bool keeps_descriptor) {
    int original = open(path, O_RDONLY), copy = memfd_create("bundled", 0);
    CHECK(sendfile(copy, original, NULL, 1 << 30) > 0 && unlink(path) == 0);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
    void *plugin = dlopen(name, RTLD_NOW);
    if (!keeps_descriptor)
        close(copy);
    return plugin;
}

static void *load_and_delete(const char *path, bool keeps_descriptor) {
    if (keeps_descriptor)
        CHECK(open(path, O_RDONLY) >= 0);
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(unlink(path) == 0);
    return plugin;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    say("ready");
    wait_for_line();
    bool keeps_descriptor = strstr(argv[1], "open");
    void *plugin = strstr(argv[1], "memfd") ? load_from_memory(argv[2], keeps_descriptor)
                                            : load_and_delete(argv[2], keeps_descriptor);
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "plugin_run"))();
    say("done");
    while (wait_for_line())
        continue;
    return 0;
}
