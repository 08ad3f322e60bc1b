#include "ingest/slices/stage_times.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void stage_times_report(const struct stage_times *times) {
    const char *path = getenv("MEMTRACE_STAGE_TIMES");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (!file)
        return;
    fprintf(file,
            "{\"copying_ns\": %" PRIu64 ", \"spilling_ns\": %" PRIu64 ", \"ordering_ns\": %" PRIu64
            ", \"tracking_ns\": %" PRIu64 ", \"pairing_ns\": %" PRIu64 ", \"encoding_ns\": %" PRIu64
            ", \"paired_slices\": %" PRIu64 ", \"tracked_slices\": %" PRIu64
            ", \"spilled_bytes\": %" PRIu64 "}\n",
            times->copying_ns, times->spilling_ns, times->ordering_ns, times->tracking_ns,
            times->pairing_ns, times->encoding_ns, times->paired_slices, times->tracked_slices,
            times->spilled_bytes);
    fclose(file);
}
