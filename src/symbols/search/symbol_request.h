// An ELF module whose names are wanted.
#pragma once

struct symbol_request {
    int fd;               // The module, open for reading, or -1 if it is gone. Borrowed.
    const char *path;     // Where it was loaded from: debug links are looked for beside it.
    const char *build_id; // Lower-case hex, as loaded; "" if it has none.
    // Each is a debug file, or a directory with debug files in it, under `.build-id/` or in a
    // mirror of the file system. NULL-terminated.
    const char *const *debug_directories;
};

// What a user can do about one whose names were not found.
extern const char ELF_NAMES_REMEDY[];
