// A DLL that allocates as it is loaded, when it is called, and as it is unloaded.
#include "../common.h"

#include <windows.h>

static void *early;

FRAME static void on_load(void) {
    early = keep(malloc(7001));
}

FRAME static void on_unload(void) {
    free(early);
    keep(NULL);
}

__declspec(dllexport) void plugin_run(void) {
    keep(malloc(7002));
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *unused) {
    if (reason == DLL_PROCESS_ATTACH)
        on_load();
    if (reason == DLL_PROCESS_DETACH)
        on_unload();
    return TRUE;
}
