// Reads the .mtrace files that the legacy MemTrace tool writes, versions 0 to 4.
#pragma once

#include "base/bytes.h"
#include "trace/write/builder.h"

bool legacy_mtrace_starts(struct cursor start);
// By its start or by its footer.
bool legacy_mtrace_recognises(int fd, uint64_t file_bytes);

// Writes the whole trace. Of a damaged file it keeps what is sound, and says so in the trace.
bool legacy_mtrace_convert(int fd, uint64_t file_bytes, struct catalog *catalog,
                           struct output_file *file, struct error *err);
