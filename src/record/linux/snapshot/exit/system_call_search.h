// Searches x86-64 code for the system calls that it makes by itself. The code is searched for
// bytes, not decoded, so the answer can be wrong.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum code_trait {
    CODE_CALLS_EXIT_GROUP = 1 << 0,
    CODE_CALLS_PTRACE = 1 << 1,
    CODE_HAS_WRAPPER = 1 << 2,       // A function that makes the system call that it is given.
    CODE_PASSES_EXIT_GROUP = 1 << 3, // As a first argument.
};

// Pieces of longer code must overlap by this much.
enum { SYSTEM_CALL_SEARCH_OVERLAP_BYTES = 64 };

// Returns a set of enum code_trait.
unsigned system_call_search(const uint8_t *code, size_t size);
