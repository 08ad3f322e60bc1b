// The flags that say where to look for names.
#pragma once

#include "cli/arguments.h"
#include "record/resolver.h"

struct symbol_options {
    struct symbol_places places; // Borrows the arrays below.
    text_array debug_directories, module_directories;
};

// Call symbol_options_free() whatever this returns.
bool symbol_options_read(struct symbol_options *options, const struct arguments *arguments,
                         struct error *err);
void symbol_options_free(struct symbol_options *options);
