// A C++ plugin. With -DHEADER_BYTES=N it has its own operator new, which adds that much.
#include "common.h"

#ifdef HEADER_BYTES
FRAME void *operator new(size_t size) {
    return static_cast<char *>(malloc(size + HEADER_BYTES)) + HEADER_BYTES;
}

FRAME void operator delete(void *block) noexcept {
    free(static_cast<char *>(block) - HEADER_BYTES);
}
#endif

extern "C" void plugin_run(void) {
    operator delete(keep(operator new(5000)));
    keep(nullptr);
}
