#include "ingest/raw/first_version.h"

#include <string.h>

static const char WINDOWS[] = "Windows";

void first_version_amend(struct first_version *seen, enum wire_kind kind, uint32_t heap,
                         uint64_t *fields, size_t count) {
    size_t size_bytes = count * sizeof *fields;
    if (kind == WIRE_RUN && size_bytes >= sizeof(struct wire_run) + sizeof WINDOWS) {
        const char *platform = (const char *)fields + sizeof(struct wire_run);
        seen->is_of_windows = memcmp(platform, WINDOWS, strlen(WINDOWS)) == 0;
    } else if (kind == WIRE_MODULE_LOAD && size_bytes >= sizeof(struct wire_module)) {
        seen->has_runtime_module |= ((const struct wire_module *)fields)->is_runtime != 0;
    } else if (kind == WIRE_HEAP_CREATE && size_bytes >= sizeof(struct wire_heap) && heap == 0 &&
               seen->is_of_windows && seen->has_runtime_module) {
        ((struct wire_heap *)fields)->flags |= WIRE_HEAP_IS_UNUSED;
    }
}
