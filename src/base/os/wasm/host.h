// What the WebAssembly module imports from its worker (web/src/viewer/worker.ts). A file is a
// Blob there, and a descriptor is its number. None of these fails: if the browser cannot read or
// store, the worker gives up the whole request.
#pragma once

#include "base/common.h"

#define HOST_FUNCTION(name) __attribute__((import_module("host"), import_name(name)))

// One of the files that the page was given, or -1.
HOST_FUNCTION("open") int host_open(const char *name);
// An empty file, to append to.
HOST_FUNCTION("create") int host_create(void);
HOST_FUNCTION("close") void host_close(int fd);

HOST_FUNCTION("size") uint64_t host_size(int fd);
// Returns less than `size` only where the file ends.
HOST_FUNCTION("read") size_t host_read(int fd, uint64_t offset, void *data, size_t size);
HOST_FUNCTION("append") void host_append(int fd, const void *data, size_t size);
