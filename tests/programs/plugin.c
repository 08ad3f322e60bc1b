// A plugin that leaks. -DLEAK names its function, and -DFRAME_BYTES changes how it is unwound
// without moving any code. -DCALLS says how often it leaks.
#include "common.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 200
#endif

#ifndef CALLS
#define CALLS 1
#endif

FRAME static void LEAK(void) {
    char frame[FRAME_BYTES];
    keep(frame);
    keep(malloc(5000));
}

void plugin_run(void) {
    for (int call = 0; call < CALLS; call++)
        LEAK();
    keep(NULL);
}

__attribute__((constructor)) static void on_load(void) {
    keep(malloc(5001));
}

__attribute__((destructor)) static void on_unload(void) {
    keep(malloc(5002));
}
