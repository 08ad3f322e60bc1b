// Allocation that never returns NULL. When memory runs out, the handler ends the process; sizes
// that come from a file are checked against the file before they get here.
#pragma once

#include "base/common.h"

// The handler must not return. Without one, the process aborts.
void memory_set_failure_handler(void (*handler)(void));

// For a process that holds many large tables, most of them nearly empty.
void memory_avoid_huge_pages(void);

// For when a library says that memory has run out.
_Noreturn void memory_exhausted(void);
// For what a library allocated: returns it unless it is NULL.
void *memory_checked(void *memory) __attribute__((returns_nonnull));

void *memory_zeroed(size_t count, size_t item_size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t item_size) __attribute__((returns_nonnull));
// For a table that is read at random: on huge pages, unless it is small.
void *memory_zeroed_for_lookups(size_t count, size_t item_size) __attribute__((returns_nonnull));
char *memory_copy_text(const char *text) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) PRINTF_FORMAT(1, 2) __attribute__((returns_nonnull));

// For CLEANUP on any pointer that free() releases.
void memory_cleanup(void *pointer_to_pointer);
