// Reads the buffer of memtrace_port_start_buffer() out of a dump of a device's memory. Any file
// that has the bytes as they were will do, such as a raw image or an ELF core.
#pragma once

#include "base/bytes.h"
#include "ingest/names/resolver.h"

// Gives where in the bytes a buffer's header starts.
bool ram_dump_find_buffer(struct cursor bytes, size_t *offset);

// Writes the whole trace of the buffer at that offset, and closes the file.
bool ram_dump_convert(int fd, uint64_t offset, struct catalog *catalog, struct output_file *file,
                      struct symbol_places places, struct error *err);
