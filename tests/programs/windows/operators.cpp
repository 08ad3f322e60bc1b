// Calls new and delete, which reach the C runtime in more than one way.
#include "../common.h"

#include <new>
#include <windows.h>

FRAME static void every_operator() {
    operator delete(announce(operator new(11), 11));
    operator delete[](announce(operator new[](21), 21));
    operator delete(announce(operator new(31, std::nothrow), 31));
    operator delete(announce(operator new(128, std::align_val_t(64)), 128), std::align_val_t(64));
    try {
        keep(operator new(opaque(SIZE_MAX / 2)));
    } catch (const std::bad_alloc &) {
    }
    // Those of programs that Visual C++ built for msvcrt.dll.
    HMODULE crt = GetModuleHandleA("msvcrt.dll");
    auto allocate = (void *(*)(size_t))(void *)GetProcAddress(crt, "??2@YAPEAX_K@Z");
    auto release = (void (*)(void *))(void *)GetProcAddress(crt, "??3@YAXPEAX@Z");
    release(announce(allocate(41), 41));
    keep(NULL);
}

int main() {
    every_operator();
    return 0;
}
