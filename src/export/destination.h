// A file for another tool, compressed as it is written. It takes the place of an earlier one only
// once it is whole.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <stdio.h>

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

// It starts as zeros, and must not move while it is open.
struct destination {
    FILE *stream; // Its errors are reported by destination_commit().

    char *name;  // For messages.
    char *path;  // NULL when it is written in place, as a pipe is.
    char *draft; // NULL while it has no name.
    int fd;
    int failure; // An errno.
    struct z_stream_s *gzip;
    struct ZSTD_CCtx_s *zstd;
    byte_array buffer, packed;
};

bool path_has_ending(const char *path, const char *ending);
// By the ending .gz or .zst.
enum compression compression_of_name(const char *path);

// "-" is standard output. Call destination_free() whatever this returns.
bool destination_open(struct destination *destination, const char *path,
                      enum compression compression, struct error *err);
// For stopping early: fails if a write has.
bool destination_check(const struct destination *destination, struct error *err);
bool destination_commit(struct destination *destination, struct error *err);
void destination_free(struct destination *destination);
