// What the reading side takes from glibc, for systems with another C library. Their builds include
// this before every file.
#pragma once

#include <stddef.h>

// Stable, as glibc's is, so that rows which tie come in the same order everywhere. This folder
// replaces qsort() for the same reason.
void qsort_r(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *, void *), void *context);

// Of a signal as Linux numbers it, which is how traces have it.
char *strsignal(int signal);
