// Finds the runtime that a linked copy passes its calls to, as the program starts.
#include "runtime/api/calls.h"
#include "runtime/api/sender.h"
#include "runtime/linux/api_note.h"
#include "runtime/linux/modules/loader.h"

#include <memtrace/memtrace.h>

// runtime/linux/api_note.h says what it is for.
__asm__(".pushsection .note.memtrace, \"a\", %note\n"
        ".balign 4\n"
        ".long 9, 4, 0x4d54\n"
        ".asciz \"memtrace\"\n"
        ".balign 4\n"
        ".long " RUNTIME_CALLS_SYMBOL " - .\n"
        ".popsection");

const struct runtime_calls *runtime_find(void) {
    const struct runtime_calls *preloaded =
        loader_find(loader_first_module(), RUNTIME_CALLS_SYMBOL).address;
    if (preloaded)
        return preloaded;
    return api_note_table() ? api_note_table() : &memtrace_runtime_calls;
}

// Only now can no other thread be changing the loader's list, so the choice is made here.
__attribute__((constructor(101))) static void on_load(void) {
    if (runtime_in_charge() == &memtrace_runtime_calls && !memtrace_is_recording())
        sender_start_from_environment();
}

// Not for programs: `memtrace record --pid` calls it, in the first copy of the library that it
// finds.
EXPORTED void memtrace_attach(int pool_fd);
void memtrace_attach(int pool_fd) {
    runtime_in_charge()->attach(pool_fd);
}
