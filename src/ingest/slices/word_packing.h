// Packs a slice's words for the scratch file, to about a third. New pages of a file cost more than
// all else that is done in order, so without this a fast thread would outrun the spilling.
//
// Each word is stored as its step from the same field of the record before, in as few bytes as that
// needs. The lengths come first, four bits each. Any words come back, whether or not they are
// records.
#pragma once

#include "base/bytes.h"

// Replaces what `packed` holds.
void words_pack(const uint64_t *words, size_t count, byte_array *packed);

// `packed` must have room for a word beyond its end. False unless it holds just that many.
bool words_unpack(const byte_array *packed, uint64_t *words, size_t count);
