// The entry points that jemalloc, tcmalloc and mimalloc have beside the standard ones.
#include "runtime/hooks.h"

void hooks_allocators_start(void) {}
