// CPython's public interface to its allocators, which is the same in every version.
#pragma once

#include <stddef.h>

enum python_domain { PYTHON_DOMAIN_RAW, PYTHON_DOMAIN_MEMORY, PYTHON_DOMAIN_OBJECTS };

// A wrapper keeps the context of the allocator that it wraps. A thread that reads the struct while
// it is being replaced then makes a right call, whichever members it sees.
struct python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

struct python_arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *arena, size_t size);
};

struct python_memory_api {
    void (*get_allocator)(enum python_domain domain, struct python_allocator *allocator);
    void (*set_allocator)(enum python_domain domain, struct python_allocator *allocator);
    void (*get_arena_allocator)(struct python_arena_allocator *allocator);
    void (*set_arena_allocator)(struct python_arena_allocator *allocator);
    const char *(*allocator_name)(void); // As in PYTHONMALLOC, or NULL for any other.
};
