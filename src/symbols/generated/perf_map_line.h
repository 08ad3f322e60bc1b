// One line of a perf map: an address and a size in hex, and then the name of the code there.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LANGUAGE_JAVA "Java"

enum { PERF_MAP_MADE_NAME_BYTES = 48 };

// The texts lie in the line, in this struct, or are constants.
struct perf_map_line {
    uint64_t address, size_bytes;
    const char *language, *function, *file;
    char made_name[PERF_MAP_MADE_NAME_BYTES];
};

// For a line without its newline, which it changes. False if it names no code.
bool perf_map_line_parse(char *text, struct perf_map_line *line);
