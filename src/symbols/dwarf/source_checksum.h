// Compares a source file with the MD5 that a DWARF 5 line table has for it. clang writes those, and
// gcc does not.
#pragma once

#include "base/common.h"

enum checksum_verdict {
    CHECKSUM_OTHER_BUILD, // The module's file is not that of this build id, or cannot be read.
    CHECKSUM_UNKNOWN,
    CHECKSUM_MATCHES,
    CHECKSUM_DIFFERS,
};

// `path` is as the line table has it. The descriptor is borrowed.
enum checksum_verdict source_checksum_compare(int module_fd, const char *build_id, const char *path,
                                              const void *contents, size_t size);
