// Compresses the planes of tables with Zstandard, as quickly as each plane allows.
//
// A program that repeats itself makes planes with long matches, which are worth the search. Other
// planes are noise with a skewed distribution. There a search finds only chance matches, and
// entropy coding alone gives the same size in half the time. Some are pure noise, and are copied. A
// plane stays of one sort for many spans, so each is compressed both ways now and then, and the
// better way is used until the next trial.
#pragma once

#include "base/bytes.h"

enum packing_way { PACKING_SEARCHES, PACKING_SKIMS, PACKING_COPIES };

// What is known of the same plane in earlier tables. A zeroed one knows nothing.
struct plane_history {
    uint8_t uses_until_trial;
    uint8_t way; // enum packing_way
};

// A zeroed one is ready.
struct plane_packer {
    struct ZSTD_CCtx_s *searching, *skimming;
    byte_array packed, other;
};

void plane_packer_free(struct plane_packer *packer);

// Appends the plane's coding and bytes. `history` may be NULL.
void plane_packer_append(struct plane_packer *packer, const uint8_t *plane, size_t size,
                         struct plane_history *history, byte_array *out);
