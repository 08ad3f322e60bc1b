// musl builds four of its allocation functions on calls of malloc() and aligned_alloc() that come
// to the hooks again. Such a block would be recorded from inside musl, and sampled twice.
#pragma once

#include "runtime/linux/modules/loader.h"

// If that is musl's definition of one of the four, an equal function that calls no hook. Otherwise
// the definition itself.
struct definition musl_malloc_unnest(const char *name, struct definition found);
