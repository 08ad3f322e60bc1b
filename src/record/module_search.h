// Finds the file that names a module's frames. Recordings that run at the same time share each one.
#pragma once

#include "symbols/symbol_file.h"

#include <pthread.h>

// Swaps the start of a path. The platform, which may be "", and the start ignore letter case.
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

struct module_symbols {
    pthread_mutex_t mutex; // Hold it to use the file.
    struct symbol_file *file;
    struct module_symbols *next;
    char *key;
    size_t users;
};

// Only a file with the module's build id will do.
struct module_symbols *module_symbols_open(const struct symbol_places *places,
                                           struct wanted_module wanted, struct error *err);
// Accepts NULL.
void module_symbols_close(struct module_symbols *symbols);

// While this is on, the files that were closed last stay open for the next process that has them.
// All searches must then have the same places.
void module_symbols_retain(bool retains);
