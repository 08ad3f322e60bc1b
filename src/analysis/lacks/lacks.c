#include "analysis/lacks/lacks.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void lack_free(struct lack *lack) {
    free(lack->text);
    free(lack->hint);
}

void lacks_free(lack_list *lacks) {
    array_each (lack, lacks)
        lack_free(lack);
    array_free(lacks);
}

PRINTF_FORMAT(1, 0) static char *format_text(const char *format, va_list values) {
    struct error room;
    vsnprintf(room.message, sizeof room.message, format, values);
    return memory_copy_text(room.message);
}

struct lack *lacks_add(lack_list *lacks, enum lack_kind kind, const char *format, ...) {
    va_list values;
    va_start(values, format);
    array_push(lacks, (struct lack){.kind = kind, .text = format_text(format, values)});
    va_end(values);
    return array_last(lacks);
}

void lack_set_hint(struct lack *lack, const char *format, ...) {
    va_list values;
    va_start(values, format);
    free(lack->hint);
    lack->hint = format_text(format, values);
    va_end(values);
}

void lacks_add_copy(lack_list *lacks, const struct lack *lack, const char *path) {
    // A run of thousands of processes can lack something in each. One of each kind always stays.
    enum { MOST_OF_ANY_KIND = 100 };
    if (lacks->count >= MOST_OF_ANY_KIND && lacks_find(lacks, lack->kind))
        return;
    struct lack copy = *lack;
    copy.text = path ? memory_format("%s: %s", path, lack->text) : memory_copy_text(lack->text);
    array_each (known, lacks) {
        if (known->kind == copy.kind && strcmp(known->text, copy.text) == 0) {
            free(copy.text);
            return;
        }
    }
    copy.hint = lack->hint ? memory_copy_text(lack->hint) : NULL;
    array_push(lacks, copy);
}

void lacks_remove(lack_list *lacks, enum lack_kind kind) {
    size_t kept = 0;
    array_each (lack, lacks) {
        if (lack->kind == kind)
            lack_free(lack);
        else
            lacks->items[kept++] = *lack;
    }
    lacks->count = kept;
}

const struct lack *lacks_find(const lack_list *lacks, enum lack_kind kind) {
    array_each (lack, lacks)
        if (lack->kind == kind)
            return lack;
    return NULL;
}

const struct lack *lacks_bearing_on(const lack_list *lacks, unsigned aspects) {
    array_each (lack, lacks)
        if (lack_kind_effects(lack->kind).aspects & aspects)
            return lack;
    return NULL;
}

struct error lack_as_warning(const struct lack *lack) {
    struct error warning;
    error_set(&warning, "%s", lack->text);
    if (lack->hint)
        error_add_hint(&warning, "%s", lack->hint);
    return warning;
}
