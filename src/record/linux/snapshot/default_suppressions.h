// Reads the rules that a program gives LeakSanitizer through __lsan_default_suppressions().
#pragma once

#include "record/linux/snapshot/process/process_memory.h"

#define DEFAULT_SUPPRESSIONS_SYMBOL "__lsan_default_suppressions"

// The text that the function at this address returns, for the caller to free. NULL if that cannot
// be told without running it.
char *default_suppressions_read(const struct process_memory *memory, uint64_t function_addr);
