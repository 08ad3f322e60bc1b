// One leak by each allocation function, whose sizes are powers of two, so that a total tells which
// were suppressed. With -DRULES=EXPRESSION it has rules of its own.
#include "sites.h"

#ifdef RULES
const char *rules_variable = "leak:by_calloc\n";

extern "C" const char *__lsan_default_suppressions() {
    return RULES;
}
#endif

#define LOSE(name, call)                                                                           \
    extern "C" FRAME void name() {                                                                 \
        keep(call);                                                                                \
    }

LOSE(by_malloc, malloc(1))
LOSE(by_calloc, calloc(1, 2))
LOSE(by_realloc, realloc(keep(malloc(1)), 4))
LOSE(by_alignment, aligned_alloc(8, 8))
LOSE(by_new, operator new(16))
LOSE(by_array, new char[32])

int main() {
    by_malloc();
    by_calloc();
    by_realloc();
    by_alignment();
    by_new();
    by_array();
    scrub();
}
