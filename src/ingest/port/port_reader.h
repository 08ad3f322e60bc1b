// Reads what a port has sent. It may start anywhere, and goes on after damage, which becomes a gap.
// The lines of a log between the packets become marks.
#pragma once

#include "ingest/names/resolver.h"
#include "ingest/stream_reader.h"

// All is borrowed. It takes every byte that it is fed.
struct stream_reader *port_reader_create(struct catalog *catalog, struct output_file *file,
                                         struct symbol_places places, struct error *err);

// Whether the last packet was that of memtrace_shutdown().
bool port_reader_has_shut_down(const struct stream_reader *reader);
// Before it is finished: the user has stopped it, and the device goes on.
void port_reader_stop_on_purpose(struct stream_reader *reader);
