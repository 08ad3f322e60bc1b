// Memory that system_map() gives out with no system call, once a program is about to forbid those.
#pragma once

#include <stddef.h>

// Later calls do nothing.
void reserve_make(void);

// Whole zeroed pages, or NULL if there is no reserve or it has too little left.
void *reserve_take(size_t size_bytes);
