// Each system's struct own_file, struct process_monitor and socket types.
#pragma once

#ifdef _WIN32
#include "runtime/send/windows/platform.h"
#else
#include "runtime/send/linux/platform.h"
#endif

// Does nothing to one that is closed.
void own_file_close(struct own_file *file);
// Returns how many bytes it read, or minus an errno value.
ptrdiff_t own_file_read(struct own_file *file, void *bytes, size_t size_bytes, uint64_t offset);
