// Where to look for names: what flags say, and after that what the saved options say.
#pragma once

#include "base/containers/string_table.h"
#include "settings/settings.h"
#include "symbols/search/symbol_places.h"

// Borrowed. Texts may be NULL.
struct symbol_flags {
    text_array debug_directories, symbol_paths;
    text_array remappings; // FROM=TO
    const char *sysroot, *executable;
    bool uses_debuginfod;
};

struct symbol_setup {
    struct symbol_places places; // Borrows the rest.
    text_array debug_directories, module_places;
    ARRAY(struct path_rule) rules;
    struct strings texts;
};

bool symbol_flags_check(const struct symbol_flags *flags, struct error *err);

// The flags have been checked. It borrows neither them nor the settings.
void symbol_setup_make(struct symbol_setup *setup, const struct symbol_flags *flags,
                       const struct settings *settings);
void symbol_setup_free(struct symbol_setup *setup);
