// Turns addresses in one module into functions, files and lines, from its DWARF, a separate debug
// file, a PDB or its symbol table. Knows nothing about traces. One thread at a time per object.
#pragma once

#include "base/error.h"
#include "symbols/search/debug_search.h"
#include "symbols/source_frame.h"

struct symbol_file;

// Fails when no file with that build id can be read, so a changed binary never gives wrong names.
struct symbol_file *symbol_file_open(const struct symbol_request *request, struct error *err);
// For a file that is known to be the Windows module, or its PDB. The descriptor is borrowed.
struct symbol_file *symbol_file_open_windows(int fd, const char *path, struct error *err);
void symbol_file_close(struct symbol_file *file);

bool symbol_file_has_lines(const struct symbol_file *file);

// `elf_addr` is an address as the ELF file counts them, or one from a Windows image's base, inside
// the instruction asked about. Returns how many frames there are, 0 when nothing is known. They
// last until the next call. An address inside a variable gives its name as the function, and the
// offset in it as the line.
size_t symbol_file_lookup(struct symbol_file *file, uint64_t elf_addr,
                          const struct source_frame **frames);
