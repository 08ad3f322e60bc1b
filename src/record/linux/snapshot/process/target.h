// The modules of a process that knows nothing of us, and their symbols, read from its memory: its
// files may be in another root, or have been replaced since.
#pragma once

#include "record/linux/snapshot/process/process_memory.h"

struct target_module {
    uint64_t start, end, bias;
    uint64_t symbols, names, hash_table;
};

struct target {
    struct process_memory memory;
    ARRAY(struct target_module) modules;
};

// Call target_close() whatever this returns.
bool target_open(struct target *target, pid_t pid, pid_t tid, struct error *err);
void target_close(struct target *target);

// The module's own definition, or 0.
uint64_t target_symbol_in(const struct target *target, const struct target_module *module,
                          const char *name);
// Whether the module, which may be NULL, defines this version of symbols.
bool target_has_version(const struct target *target, const struct target_module *module,
                        const char *version);
// Any module that defines it, or NULL.
const struct target_module *target_definer(const struct target *target, const char *name);
// glibc or musl, or NULL.
const struct target_module *target_c_library(const struct target *target);
const struct target_module *target_module_at(const struct target *target, uint64_t address);

// Where the module has these bytes, or 0.
uint64_t target_find_code(const struct target *target, const struct target_module *module,
                          const void *code, size_t size_bytes);
