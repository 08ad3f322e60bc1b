// The functions that the runtime puts in front of the program's own.
#pragma once

#include "runtime/hooks/hook_calls.h"
#include "runtime/linux/variant.h"

// These find the functions that the hooks pass calls on to. The first returns malloc's module.
const struct link_map *hooks_malloc_start(void);
void hooks_new_start(void);
void hooks_allocators_start(void);
void hooks_libc_aliases_start(void);                            // After the allocators'.
void hooks_loading_start(void);                                 // After the allocators'.
void hooks_mapping_start(const struct link_map *malloc_module); // After the allocators'.
void hooks_process_start(void);
void hooks_exec_start(void);
void hooks_clone_start(void);
void hooks_signals_start(void);

// The hook of execveat(), for that of syscall().
int hooks_exec_at(int directory_fd, const char *path, char *const arguments[],
                  char *const environment[], int flags);

static inline void hooks_memory_start(void) {
    const struct link_map *malloc_module = hooks_malloc_start();
    hooks_new_start();
    hooks_allocators_start();
    hooks_libc_aliases_start();
    hooks_mapping_start(malloc_module);
    hooks_loading_start();
}

// Each file of hooks keeps those functions in a struct called `next`.
#define FIND_NEXT(name)                                                                            \
    (next.name = (__typeof__(next.name))variant_find_next(#name, HOOK(name)).address)
// For a hook that does without.
#define LIST_HOOK(name) variant_find_next(#name, HOOK(name))
// Libraries that start before the runtime call hooks before its constructor has run.
#define NEXT(name) (LIKELY(next.name) ? next.name : (variant_start(), next.name))

// Declares a hook and begins its definition.
#define DEFINE_HOOK(result, name, ...)                                                             \
    HOOK_LINKAGE result HOOK(name)(__VA_ARGS__);                                                   \
    result HOOK(name)(__VA_ARGS__)
