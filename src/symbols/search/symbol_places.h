// Where the files that name a module's frames may be.
#pragma once

#include "base/common.h"

// Swaps the start of a path. The platform, which may be "", and the start ignore letter case, and
// the start takes either kind of slash for the other.
struct path_rule {
    const char *platform, *from, *to;
};

// Where to look beside a module's own path. All is borrowed, and but for the first may be NULL.
struct symbol_places {
    const char *const *debug_directories; // Ends with NULL.
    const char *const *module_places;     // Likewise: directories, or modules themselves.
    const struct path_rule *rules;
    size_t rule_count;
    const char *sysroot;
    const char *executable; // Of a legacy program, whose trace lists no modules.
    bool uses_debuginfod;
};

struct wanted_module {
    int fd; // Borrowed: the file as it was when it was loaded; or -1 to open its path.
    const char *path, *build_id, *platform;
};

// After all the rules that match. The caller frees it.
char *symbol_places_remap(const struct symbol_places *places, const char *platform,
                          const char *path);

bool platform_is_windows(const char *platform);
