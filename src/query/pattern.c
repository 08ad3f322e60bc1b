#include "query/pattern.h"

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

// The length of an operator's name that starts here, whose brackets open nothing.
static size_t operator_length(const char *function, const char *at) {
    static const char word[] = "operator";
    if (strncmp(at, word, strlen(word)) != 0 || (at != function && !strchr(": ", at[-1])))
        return 0;
    const char *end = at + strlen(word);
    if (strncmp(end, "()", 2) == 0)
        return strlen(word) + 2;
    return strlen(word) + (*end == ' ' ? strcspn(end, "(<") : strspn(end, "<>=-+*/%&|^~![],"));
}

char *pattern_bare_name(const char *function) {
    char *bare = memory_zeroed(strlen(function) + 1, 1);
    size_t length = 0, depth = 0;
    for (const char *at = function; *at;) {
        size_t whole = operator_length(function, at);
        if (whole && depth == 0) {
            memcpy(bare + length, at, whole);
            length += whole;
        }
        at += whole;
        if (whole)
            continue;
        bool ends_return_type = *at == ' ' && (at == function || at[-1] != ')');
        if (depth == 0 && *at == ' ' && !ends_return_type && !strstr(at, "::"))
            break; // Qualifiers such as const.
        if (strchr("<([{", *at))
            depth++;
        else if (strchr(">)]}", *at))
            depth -= depth != 0;
        else if (depth == 0 && ends_return_type && at[1] != '<')
            length = 0;
        else if (depth == 0 && *at != ' ')
            bare[length++] = *at;
        at++;
    }
    bare[length] = '\0';
    return bare;
}

bool pattern_matches_function(const char *pattern, const char *function) {
    if (pattern_matches(pattern, function))
        return true;
    if (!strpbrk(function, "(<:"))
        return false;
    CLEANUP(memory_cleanup) char *bare = pattern_bare_name(function);
    for (const char *part = bare; !pattern_matches(pattern, part); part += 2)
        if (!(part = strstr(part, "::")))
            return false;
    return true;
}
