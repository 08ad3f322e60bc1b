// An llvm-symbolizer process that names the addresses of one Windows module. One thread at a time.
#pragma once

#include "base/error.h"
#include "symbols/source_frame.h"

struct symbolizer;

// `fd` is a PDB, or else a module with DWARF or a symbol table. It is borrowed. Fails when no
// llvm-symbolizer of version 15 or later is installed, or when that cannot read the file.
struct symbolizer *symbolizer_start(int fd, bool is_pdb, const char *path, struct error *err);
void symbolizer_stop(struct symbolizer *symbolizer);

// As symbol_file_lookup(), for an offset from the image's base.
size_t symbolizer_lookup(struct symbolizer *symbolizer, uint64_t offset,
                         struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH]);
