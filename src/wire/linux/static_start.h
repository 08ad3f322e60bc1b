// What the recorder tells the runtime that it has loaded into a static program, in the place of a
// dynamic loader. It lies on the program's stack, and the runtime's ELF entry point gets its
// address.
#pragma once

#include <stdint.h>

// The program's own symbols that the runtime needs. Any of them may be missing.
static const char *const STATIC_SYMBOL_NAMES[] = {"__errno_location",
                                                  "__libc_single_threaded",
                                                  "__lsan_default_suppressions",
                                                  "_thread_db_pthread_cancelhandling",
                                                  "_thread_db_pthread_tid",
                                                  "_thread_db_sizeof_pthread",
                                                  "clock_gettime",
                                                  "main_arena",
                                                  "pthread_create"};

enum { STATIC_SYMBOL_COUNT = sizeof STATIC_SYMBOL_NAMES / sizeof *STATIC_SYMBOL_NAMES };
enum { STATIC_PATH_BYTES = 4096 };

struct static_symbol {
    uint64_t address, size_bytes;
};

struct static_start {
    uint64_t auxiliary_vector_addr;
    uint64_t load_bias;                                // Of the executable.
    struct static_symbol symbols[STATIC_SYMBOL_COUNT]; // Zeros for one that it lacks.
    char runtime_path[STATIC_PATH_BYTES];
};
