// Any bytes, as a line of a perf map.
#include "support.h"

#include "base/memory.h"
#include "symbols/generated/perf_map_line.h"

#include <string.h>

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(memory_cleanup) char *text = memory_zeroed(size + 1, 1);
    memcpy(text, data, size);
    struct perf_map_line line;
    if (!perf_map_line_parse(text, &line))
        return 0;
    REQUIRE(line.size_bytes && *line.language && *line.function);
    REQUIRE(strlen(line.function) + strlen(line.file) < size + PERF_MAP_MADE_NAME_BYTES);
    return 0;
}
