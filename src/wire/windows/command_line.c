#include "wire/windows/command_line.h"

enum { MOST_WORD_UNITS = 1024 };

static bool is_blank(wchar_t unit) {
    return unit == L' ' || unit == L'\t';
}

const wchar_t *command_line_take(const wchar_t *line, bool is_program, wchar_t *word,
                                 size_t capacity) {
    size_t length = 0;
    for (bool is_quoted = false; *line && (is_quoted || !is_blank(*line));) {
        size_t slashes = 0;
        while (!is_program && line[slashes] == L'\\')
            slashes++;
        line += slashes;
        bool is_quote = *line == L'"';
        for (size_t left = is_quote ? slashes / 2 : slashes; left && length + 1 < capacity; left--)
            word[length++] = L'\\';
        if (slashes && !is_quote)
            continue;
        bool is_doubled =
            is_quote && slashes % 2 == 0 && is_quoted && !is_program && line[1] == L'"';
        if (is_quote && slashes % 2 == 0 && !is_doubled)
            is_quoted = !is_quoted;
        else if (length + 1 < capacity)
            word[length++] = *line;
        line += 1 + is_doubled;
    }
    word[length] = 0;
    while (is_blank(*line))
        line++;
    return line;
}

size_t command_line_split(const wchar_t *line, char *words, size_t capacity) {
    size_t size = 0;
    while (*line && size < capacity) {
        wchar_t word[MOST_WORD_UNITS];
        line = command_line_take(line, size == 0, word, MOST_WORD_UNITS);
        size += win32_to_utf8(word, -1, words + size, capacity - size) + 1;
    }
    return size;
}
