// Finds the runtime that a linked copy passes its calls to, as the program starts.
#include "runtime/api/calls.h"
#include "runtime/api/sender.h"
#include "runtime/linux/modules/loader.h"

#include <memtrace/memtrace.h>
#include <string.h>

// Tells `memtrace record` that an executable has something to report, even when it is stripped, and
// tells plugins where its runtime is, even when it exports nothing.
struct note {
    ElfW(Nhdr) header;
    char name[12];
    int32_t distance; // From here to the table.
};

__asm__(".pushsection .note.memtrace, \"a\", %note\n"
        ".balign 4\n"
        ".long 9, 4, 0x4d54\n"
        ".asciz \"memtrace\"\n"
        ".balign 4\n"
        ".long " RUNTIME_CALLS_SYMBOL " - .\n"
        ".popsection");

static const struct runtime_calls *executables_runtime(void) {
    const struct link_map *executable = loader_first_module();
    const ElfW(Phdr) * headers;
    for (size_t i = 0, count = executable ? loader_program_headers(executable, &headers) : 0;
         i < count; i++) {
        const char *start = (const char *)(executable->l_addr + headers[i].p_vaddr);
        for (size_t at = 0;
             headers[i].p_type == PT_NOTE && at + sizeof(struct note) <= headers[i].p_memsz;
             at += 4) {
            const struct note *note = (const struct note *)(start + at);
            if (note->header.n_type == 0x4d54 && strcmp(note->name, "memtrace") == 0)
                return (const struct runtime_calls *)((const char *)&note->distance +
                                                      note->distance);
        }
    }
    return &memtrace_runtime_calls;
}

const struct runtime_calls *runtime_find(void) {
    const struct runtime_calls *preloaded =
        loader_find(loader_first_module(), RUNTIME_CALLS_SYMBOL).address;
    return preloaded ? preloaded : executables_runtime();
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
