// Any bytes, as a program's arguments and as a mark's text.
#include "support.h"

#include "base/memory.h"
#include "wire/secrets.h"

#include <string.h>

static size_t count_ends(const char *texts, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += texts[i] == '\0';
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *given = (const char *)data;
    size_t capacity = SECRETS_MOST_GROWTH * size + 1;
    CLEANUP(memory_cleanup) char *masked = memory_zeroed(capacity, 1);
    size_t masked_size = secrets_mask_arguments(given, size, masked, capacity);
    REQUIRE(masked_size < capacity);
    REQUIRE(count_ends(masked, masked_size) == count_ends(given, size));

    CLEANUP(memory_cleanup) char *cut = memory_zeroed(masked_size / 2 + 1, 1);
    REQUIRE(secrets_mask_arguments(given, size, cut, masked_size / 2) == masked_size / 2);
    REQUIRE(memcmp(cut, masked, masked_size / 2) == 0);

    CLEANUP(memory_cleanup) char *text = memory_zeroed(size + 1, 1);
    memcpy(text, given, size);
    secrets_mask_urls(text, size);
    for (size_t i = 0; i < size; i++)
        REQUIRE(text[i] == given[i] || text[i] == '*');
    return 0;
}
