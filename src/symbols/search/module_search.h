// Finds the file that names a module's frames. Recordings that run at the same time share each one.
#pragma once

#include "symbols/search/symbol_places.h"
#include "symbols/symbol_file.h"

#include <pthread.h>

struct module_symbols {
    pthread_mutex_t mutex; // Hold it to use the file.
    struct symbol_file *file;
    struct module_symbols *next;
    char *key;
    size_t users;
};

// Only a file with the module's build id will do. The error may be set although there is a result,
// which then has few names.
struct module_symbols *module_symbols_open(const struct symbol_places *places,
                                           struct wanted_module wanted, struct error *err);
// Accepts NULL.
void module_symbols_close(struct module_symbols *symbols);

// While this is on, the files that were closed last stay open for the next process that has them.
// All searches must then have the same places.
void module_symbols_retain(bool retains);
