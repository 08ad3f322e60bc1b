// What the shared sources ask of the system, for a port.
#include "wire/system.h"
#include "runtime/api/calls.h"

#include <memtrace/port.h>

const struct runtime_calls *runtime_find(void) {
    return &memtrace_runtime_calls;
}

// The live state's, which never gives any back.
void *system_map(size_t size_bytes) {
    static uint64_t memory[MEMTRACE_PORT_REGISTRY_BYTES / sizeof(uint64_t)];
    static size_t used_bytes;
    if (size_bytes > sizeof memory - used_bytes)
        return NULL;
    used_bytes += size_bytes;
    return (char *)memory + used_bytes - size_bytes;
}
