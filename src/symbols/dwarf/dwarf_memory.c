#include "symbols/dwarf/dwarf_memory.h"

#include "base/common.h"
#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

// libdw 0.188 does not check the allocations of its hash tables: it goes on with NULL, or asserts.
static void on_crash(int number) {
    if (errno == ENOMEM)
        memory_checked(NULL);
    raise(number);
}

static void watch_for_crashes(void) {
    static const int numbers[] = {SIGSEGV, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        // A sanitizer's handler stays.
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL)
            continue;
        action = (struct sigaction){.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
        sigaction(numbers[i], &action, NULL);
    }
}

void dwarf_memory_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_crashes);
}

__attribute__((noreturn)) static void on_out_of_memory(void) {
    memory_checked(NULL);
    abort();
}

Dwarf *dwarf_memory_adopt(Dwarf *dwarf) {
    if (dwarf)
        dwarf_new_oom_handler(dwarf, on_out_of_memory);
    return dwarf;
}
