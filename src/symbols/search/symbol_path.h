// Symbol paths as each system's users write them. On Windows one may be a list, and may name symbol
// servers: C:\pdbs;SRV*C:\cache*https://host/symbols. On Linux it is one file or directory.
#pragma once

#include "base/common.h"

extern const char SYMBOL_PATH_SEPARATORS[];
// Those of the environment that hold symbol paths. The last is NULL.
extern const char *const SYMBOL_PATH_VARIABLES[];

// Whether this part of a symbol path is a chain of stores, rather than a file or directory.
bool symbol_path_is_chain(const char *place);
// Where NAME/KEY/NAME of the chain's stores is on this machine, or NULL. What a server has is first
// downloaded. The caller frees it.
char *symbol_chain_find(const char *chain, const char *name, const char *key);
