#include "symbols/dwarf/dwarf_memory.h"

#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

enum { NULL_PAGE_BYTES = 4096 };

static _Thread_local volatile sig_atomic_t is_in_libdw;

// libdw 0.188 does not check the allocations of its hash tables: it goes on with NULL, or asserts.
// Only that counts as running out of memory: this thread is in libdw, an allocation has failed
// since it went in, and it now uses a null pointer or aborts. Any other crash stays a crash.
static void on_crash(int number, siginfo_t *cause, void *context) {
    (void)context;
    bool uses_null = cause->si_code == SEGV_MAPERR && (uintptr_t)cause->si_addr < NULL_PAGE_BYTES;
    if (is_in_libdw && errno == ENOMEM && (number == SIGABRT || uses_null))
        memory_exhausted();
    raise(number);
}

static void watch_for_crashes(void) {
    static const int numbers[] = {SIGSEGV, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        // A sanitizer's handler stays.
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL)
            continue;
        action = (struct sigaction){.sa_sigaction = on_crash,
                                    .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
        sigaction(numbers[i], &action, NULL);
    }
}

void dwarf_memory_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_crashes);
    errno = 0;
    is_in_libdw = true;
}

void dwarf_memory_leave(void) {
    is_in_libdw = false;
}

__attribute__((noreturn)) static void on_out_of_memory(void) {
    memory_exhausted();
}

Dwarf *dwarf_memory_adopt(Dwarf *dwarf) {
    if (dwarf)
        dwarf_new_oom_handler(dwarf, on_out_of_memory);
    return dwarf;
}
