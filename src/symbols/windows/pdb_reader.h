// Names the addresses of one module from its PDB, through Windows' DbgHelp. One thread at a time
// per reader.
#pragma once

#include "base/error.h"
#include "symbols/source_frame.h"

struct pdb_reader;

// `id` is the PDB's, as pdb_file_read_id() gives it. `module_path` may be NULL.
struct pdb_reader *pdb_reader_open(const char *path, const char *id, const char *module_path,
                                   struct error *err);
// Takes NULL too.
void pdb_reader_close(struct pdb_reader *reader);

// The innermost frame comes first, and the texts last until the next lookup. `function_start` is
// that of the function around the offset, by the module's unwind data, or 0.
size_t pdb_reader_lookup(struct pdb_reader *reader, uint64_t offset, uint64_t function_start,
                         struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH]);
