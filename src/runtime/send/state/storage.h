// Memory for tables, apart from the program's heap. A zeroed one is empty. One thread at a
// time.
#pragma once

#include "wire/compiler.h"

#include <stddef.h>

enum { STORAGE_CLASSES = 48 };

struct storage {
    void *unused[STORAGE_CLASSES]; // By power of two: a list through each piece's first word.
    char *fresh;
    size_t fresh_bytes;
};

// NULL when there is none left.
void *storage_take(struct storage *storage, size_t size_bytes);
void storage_give_back(struct storage *storage, void *piece, size_t size_bytes);
