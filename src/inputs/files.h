// The engine's openers on a machine with files. A raw or a legacy recording is converted here, so
// that the engine reads only traces and dumps.
#pragma once

#include "engine/opener.h"
#include "symbols/search/module_search.h"

// Names are paths, and "-" is standard input.
struct named_files {
    struct symbol_places places; // For a conversion.
    void (*on_slow_conversion)(void);
};

// It borrows `files`.
struct opener named_files_opener(struct named_files *files);

// Whether writing to `output_path` would destroy the input of that name.
bool named_file_is_at(const char *name, const char *output_path);
// Fails if so, with a hint for -o.
bool named_file_check_differs(const char *name, const char *output_path, struct error *err);

enum { MOST_HANDED_FILES = 2 };

// Regular files that are open already, and need no conversion. No other name can be opened.
struct handed_files {
    struct {
        const char *name;
        int fd;
    } items[MOST_HANDED_FILES];
    size_t count;
};

// It borrows `files`.
struct opener handed_files_opener(struct handed_files *files);

// As dump_detect(), for a descriptor. False for anything but a regular file.
bool file_holds_dump(int fd);
