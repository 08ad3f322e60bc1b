// A list of what is missing, so that no answer misleads. Text, JSON, exports, the UI and `check`
// all read such a list, and go by its kinds alone. trace_lacks.h works one out. A zeroed list is
// empty.
#pragma once

#include "analysis/lacks/kinds.h"
#include "base/containers/array.h"
#include "base/error.h"
#include "trace/model/ids.h"

struct lack {
    enum lack_kind kind;
    char *text;
    char *hint;            // What to do about it, or NULL.
    struct heap_id heap;   // If set, it concerns that heap alone.
    struct stack_id stack; // If set, the call that caused it.
};

typedef ARRAY(struct lack) lack_list;

void lacks_free(lack_list *lacks);

// The result is valid until the next is added.
struct lack *lacks_add(lack_list *lacks, enum lack_kind kind, const char *format, ...)
    PRINTF_FORMAT(3, 4);
void lack_set_hint(struct lack *lack, const char *format, ...) PRINTF_FORMAT(2, 3);

// `path` goes before the text, unless it is NULL. One that the list has already is left out.
void lacks_add_copy(lack_list *lacks, const struct lack *lack, const char *path);

// All of that kind.
void lacks_remove(lack_list *lacks, enum lack_kind kind);

// The first of that kind, or NULL.
const struct lack *lacks_find(const lack_list *lacks, enum lack_kind kind);
// The first that bears on one of the aspects, or NULL.
const struct lack *lacks_bearing_on(const lack_list *lacks, unsigned aspects);

struct error lack_as_warning(const struct lack *lack);
