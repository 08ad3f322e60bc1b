// The runtime behind the public API, as a table.
//
// A program calls the table of the preloaded runtime if there is one, then the executable's, and
// otherwise its own copy's. They may come from different releases, so members keep their order and
// meaning for good. New ones go at the end, and callers check `size_bytes` before using them.
#pragma once

#include "runtime/cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RUNTIME_MOST_MARK_BYTES = 1023 };

#define RUNTIME_CALLS_SYMBOL "memtrace_runtime_calls"

struct memtrace_script_stack;

// Those that take a stack start it at their caller, so the API reaches them by tail calls.
struct runtime_calls {
    size_t size_bytes;
    void (*allocate)(uint32_t heap, uint64_t address, uint64_t size);
    void (*reallocate)(uint32_t heap, uint64_t old_address, uint64_t address, uint64_t size);
    void (*free)(uint32_t heap, uint64_t address);
    void (*free_range)(uint32_t heap, uint64_t address, uint64_t size);
    uint32_t (*heap_create)(const char *name, uint32_t parent, unsigned flags);
    void (*heap_destroy)(uint32_t heap);
    void (*heap_reset)(uint32_t heap);
    void (*add_core)(uint32_t heap, uint64_t address, uint64_t size);
    void (*remove_core)(uint32_t heap, uint64_t address, uint64_t size);
    void (*reserve)(uint64_t address, uint64_t size, const char *name);
    void (*release)(uint64_t address);
    void (*commit)(uint64_t address, uint64_t size);
    void (*decommit)(uint64_t address, uint64_t size);
    uint64_t (*scope_enter)(const char *kind, const char *text);
    uint64_t (*scopes_save)(void);
    void (*scopes_restore)(uint64_t scopes);
    void (*mark)(const char *label);
    void (*frame)(void);
    int (*is_recording)(void);
    int (*start_file)(const char *path, unsigned flags);
    int (*flush)(void);
    int (*shutdown)(void);
    int (*start_socket)(const char *host, int port, unsigned flags);
    int (*snapshot)(void);
    void (*set_paused)(bool is_paused);
    void (*attach)(int pool_fd);
    void (*script_set_walker)(void (*walker)(struct memtrace_script_stack *stack));
    int (*script_add_frame)(struct memtrace_script_stack *stack, const char *language,
                            const char *function, const char *file, uint32_t line);
    void (*script_add_native)(struct memtrace_script_stack *stack, uintptr_t return_addr);
};

#ifdef MEMTRACE_PRELOAD
extern EXPORTED const struct runtime_calls memtrace_runtime_calls;
#else
extern INTERNAL const struct runtime_calls memtrace_runtime_calls;
#endif

// Found on the first call, and the same from then on.
const struct runtime_calls *runtime_in_charge(void);
// For that call. Each system has its own way.
const struct runtime_calls *runtime_find(void);

// As the table's, for the runtime's own hooks. The flags are a record's.
uint32_t calls_create_heap(struct caller caller, const char *name, uint32_t parent, unsigned flags);
void calls_destroy_heap(struct caller caller, uint32_t heap);
void calls_release_range(struct caller caller, uint32_t heap, uint64_t first, uint64_t last);
