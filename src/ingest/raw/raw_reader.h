// Reads a raw recording, as the API's sender packs it, and finds the names of its frames.
#pragma once

#include "ingest/names/resolver.h"
#include "ingest/stream_reader.h"

bool raw_reader_recognises(struct cursor start);

// `start` is the stream's first bytes, of which it takes the header. The rest are borrowed.
struct stream_reader *raw_reader_create(struct cursor start, struct catalog *catalog,
                                        struct output_file *file, struct symbol_places places,
                                        struct error *err);
