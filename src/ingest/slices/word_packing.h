// Packs a slice's words for the scratch file, to about a third. New pages of a file cost more than
// all else that is done in order, so without this a fast thread would outrun the spilling.
//
// A record of three or four words is stored as the steps from the fields of the last such record,
// each in a few bytes, after four bits for each length. All else is stored as it is, so
// any words come back, whether or not they are records.
#pragma once

#include "base/bytes.h"

enum { WORD_PACKING_SPARE_BYTES = 64 };

// Replaces what `packed` holds.
void words_pack(const uint64_t *words, size_t count, byte_array *packed);

// `packed` must have room for the spare bytes beyond its end. False unless it holds just that many.
bool words_unpack(const byte_array *packed, uint64_t *words, size_t count);
