// Paths in the commands that we suggest. People paste those, so a path must stay one operand.
#pragma once

// In quotes if it needs them, with "./" before a leading "-", and with what a terminal would not
// show as $'\xNN'. The caller frees it.
char *shell_quote_path(const char *path);

struct shell_word {
    char text[512];
};

// The same for a hint, which has limited room. A path that would be cut is given as TRACE.
struct shell_word shell_trace_path(const char *path);
