#include "base/text/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { COMPARED_BYTES = 96, SHOWN_BYTES = 120, MIN_PART_BYTES = 3 };

// Levenshtein's distance, ignoring letter case. `row[j]` is the distance from what has been read of
// `a` to the first j bytes of `b`.
static size_t edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, COMPARED_BYTES), b_length = strnlen(b, COMPARED_BYTES);
    size_t row[COMPARED_BYTES + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replace =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = (size_t)min_u64(replace, min_u64(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_length];
}

void suggestions_consider(struct suggestions *suggestions, const char *name) {
    size_t wanted_length = strlen(suggestions->wanted);
    size_t distance = edit_distance(suggestions->wanted, name);
    bool holds_it = wanted_length >= MIN_PART_BYTES && strcasestr(name, suggestions->wanted);
    if (distance > max_u64(wanted_length / 3, wanted_length > 3 ? 2 : 1) && !holds_it)
        return;
    size_t place = 0;
    for (; place < suggestions->count && suggestions->distances[place] <= distance; place++)
        if (strcmp(suggestions->names[place], name) == 0)
            return;
    if (place == SUGGESTION_COUNT)
        return;
    suggestions->count = (size_t)min_u64(suggestions->count + 1, SUGGESTION_COUNT);
    for (size_t i = suggestions->count - 1; i > place; i--) {
        suggestions->names[i] = suggestions->names[i - 1];
        suggestions->distances[i] = suggestions->distances[i - 1];
    }
    suggestions->names[place] = name;
    suggestions->distances[place] = distance;
}

const char *suggestions_text(struct suggestions *suggestions) {
    suggestions->text[0] = '\0';
    for (size_t i = 0; i < suggestions->count; i++) {
        bool is_last = i + 1 == suggestions->count;
        const char *before = is_last ? " or " : ", ";
        if (i == 0)
            before = "did you mean ";
        size_t used = strlen(suggestions->text);
        snprintf(suggestions->text + used, sizeof suggestions->text - used, "%s\"%.*s\"%s", before,
                 SHOWN_BYTES, suggestions->names[i], is_last ? "? " : "");
    }
    return suggestions->text;
}

bool names_have_same_letters(const char *a, const char *b) {
    for (;; a++, b++) {
        while (*a && !isalnum((unsigned char)*a))
            a++;
        while (*b && !isalnum((unsigned char)*b))
            b++;
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return *a == *b;
    }
}
