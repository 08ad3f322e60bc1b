// A source file's lines, from the trace if it holds them and otherwise from the request's finder.
#pragma once

#include "engine/view.h"

struct code_text {
    struct code_file file;
    bool is_embedded;
    text_array lines; // They point into the file's text. Line 1 is the first.
};

// A file that cannot be found is no failure. Call code_text_free() whatever this returns.
bool code_text_read(struct code_text *code, const struct view *view, struct text_id path,
                    struct module_id module, struct error *err);
void code_text_free(struct code_text *code);

// NULL if there is no such line.
static inline const char *code_text_line(const struct code_text *code, uint32_t line) {
    return line && line <= code->lines.count ? code->lines.items[line - 1] : NULL;
}

// As JSON has it.
const char *code_state_name(enum code_state state);
