#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*failure_handler)(void);

void memory_set_failure_handler(void (*handler)(void)) {
    failure_handler = handler;
}

void *memory_checked(void *memory) {
    if (memory)
        return memory;
    if (failure_handler)
        failure_handler();
    abort();
}

void *memory_zeroed(size_t count, size_t item_size) {
    return memory_checked(calloc(count ? count : 1, item_size));
}

void *memory_resize(void *memory, size_t count, size_t item_size) {
    return memory_checked(reallocarray(memory, count ? count : 1, item_size));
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
    return memory_checked(length < 0 ? NULL : text);
}

void memory_cleanup(void *pointer_to_pointer) {
    void *memory;
    memcpy(&memory, pointer_to_pointer, sizeof memory);
    free(memory);
}
