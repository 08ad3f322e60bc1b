#include "analysis/names/pattern.h"

#include "analysis/names/bare_name.h"
#include "base/memory.h"

#include <string.h>

bool pattern_matches(const char *pattern, const char *text) {
    const char *after_star = NULL, *star_text = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_text = text;
        } else if (*pattern == *text || *pattern == '?') {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++star_text;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool pattern_matches_function(const char *pattern, const char *function) {
    if (pattern_matches(pattern, function))
        return true;
    if (!strpbrk(function, "(<:."))
        return false;
    CLEANUP(memory_cleanup) char *bare = bare_name(function);
    for (const char *part = bare; !pattern_matches(pattern, part); part += 2)
        if (!(part = strstr(part, "::")))
            return false;
    return true;
}

bool pattern_matches_any(const char *const *patterns, size_t count, const char *text) {
    for (size_t i = 0; i < count; i++)
        if (pattern_matches(patterns[i], text))
            return true;
    return false;
}
