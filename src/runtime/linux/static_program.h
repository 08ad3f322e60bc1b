// What a dynamic loader would know of a static program that the recorder has put the runtime in.
#pragma once

#include "wire/linux/static_start.h"

#include <link.h>
#include <stdbool.h>

// Before anything else of the runtime runs.
void static_program_describe(const struct static_start *given);

// Both are false in any other process, where the rest may not be called.
bool static_program_is_running(void);
// Whether that code is libc's pthread_create().
bool static_program_makes_thread_at(uintptr_t code_addr);

// The executable, which leads to the runtime and the vDSO.
const struct link_map *static_program_modules(void);
// NULL unless the program has it, and it is one of STATIC_SYMBOL_NAMES.
void *static_program_symbol(const char *name);
uintptr_t static_program_auxiliary_value(unsigned long type);
