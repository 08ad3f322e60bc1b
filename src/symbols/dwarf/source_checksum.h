// Compares a source file with the MD5 that a DWARF 5 line table has for it. clang writes those, and
// gcc does not.
#pragma once

#include "symbols/elf/elf_file.h"

enum checksum_verdict { CHECKSUM_UNKNOWN, CHECKSUM_MATCHES, CHECKSUM_DIFFERS };

// `path` is as the line table has it.
enum checksum_verdict source_checksum_compare(const struct elf_file *module, const char *path,
                                              const void *contents, size_t size);
