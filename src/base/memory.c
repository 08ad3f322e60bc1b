#include "base/memory.h"

#include "base/os/pages.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HUGE_PAGE_BYTES = 2 << 20, LEAST_MAPPED_BYTES = 128 << 10 };

static void (*failure_handler)(void);

void memory_set_failure_handler(void (*handler)(void)) {
    failure_handler = handler;
}

void memory_exhausted(void) {
    if (failure_handler)
        failure_handler();
    abort();
}

void *memory_checked(void *memory) {
    if (!memory)
        memory_exhausted();
    return memory;
}

static atomic_bool avoids_huge_pages;

void memory_avoid_huge_pages(void) {
    avoids_huge_pages = true;
    os_map_blocks_from(LEAST_MAPPED_BYTES);
}

// For fewer page faults and TLB misses, both of which cost most under a hypervisor.
static void *prefer_huge_pages(void *memory, size_t size) {
    if (size >= HUGE_PAGE_BYTES)
        os_advise_huge_pages(memory, !avoids_huge_pages);
    return memory;
}

void *memory_zeroed(size_t count, size_t item_size) {
    return prefer_huge_pages(memory_checked(calloc(count ? count : 1, item_size)),
                             count * item_size);
}

void *memory_resize(void *memory, size_t count, size_t item_size) {
    return prefer_huge_pages(memory_checked(reallocarray(memory, count ? count : 1, item_size)),
                             count * item_size);
}

void *memory_zeroed_for_lookups(size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX - HUGE_PAGE_BYTES)
        memory_exhausted();
    if (size < HUGE_PAGE_BYTES / 4 || avoids_huge_pages)
        return memory_zeroed(count, item_size);
    size_t whole_size = (size + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    void *memory = memory_checked(os_allocate_aligned(HUGE_PAGE_BYTES, whole_size));
    return memset(prefer_huge_pages(memory, whole_size), 0, size);
}

char *memory_copy_text(const char *text) {
    return memory_checked(strdup(text));
}

char *memory_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        memory_exhausted();
    return memory_checked(text);
}

void memory_cleanup(void *pointer_to_pointer) {
    void *memory;
    memcpy(&memory, pointer_to_pointer, sizeof memory);
    free(memory);
}
