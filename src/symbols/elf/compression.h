// The compressed forms of debug information that libelf cannot unpack in every version.
#pragma once

#include "base/bytes.h"

// Both fill an empty array, which the caller frees whatever they return. They fail on damaged data
// and on more than `most_bytes`. The array grows only as data arrives, whatever a header claims.
bool unpack_zstd(const uint8_t *packed, size_t size, uint64_t most_bytes, byte_array *out);
bool unpack_xz(const uint8_t *packed, size_t size, uint64_t most_bytes, byte_array *out);
