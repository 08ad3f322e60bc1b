// Reads what the legacy MemTrace runtime sends to its collector, or writes to a file.
#pragma once

#include "ingest/stream_reader.h"

enum legacy_verdict { LEGACY_IS_NOT, LEGACY_MAY_BE, LEGACY_IS };

// Whether the bytes begin with a stream's first event. LEGACY_MAY_BE asks for more of them.
enum legacy_verdict legacy_stream_recognises(struct cursor start);

// `start` must have been recognised; it takes the first event. The rest are borrowed.
struct stream_reader *legacy_stream_create(struct cursor start, struct catalog *catalog,
                                           struct output_file *file, struct error *err);
