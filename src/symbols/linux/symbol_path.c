#include "symbols/search/symbol_path.h"

const char SYMBOL_PATH_SEPARATORS[] = "";
const char *const SYMBOL_PATH_VARIABLES[] = {NULL};

bool symbol_path_is_chain(const char *place) {
    (void)place;
    return false;
}

char *symbol_chain_find(const char *chain, const char *name, const char *key) {
    (void)chain, (void)name, (void)key;
    return NULL;
}
