// A plugin that allocates with malloc and with new.

#include <cstdlib>

static void *volatile kept;

extern "C" void plugin_run() {
    kept = std::malloc(4001);
    kept = new char[4002];
}
