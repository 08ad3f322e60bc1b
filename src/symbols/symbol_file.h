// Turns addresses in one module into functions, files and lines, from its DWARF, a separate debug
// file, a PDB or its symbol table. Knows nothing about traces. One thread at a time per object.
#pragma once

#include "base/error.h"
#include "symbols/search/symbol_request.h"
#include "symbols/source_frame.h"

struct symbol_file;

// Fails when no file with that build id can be read, so a changed binary never gives wrong names.
struct symbol_file *symbol_file_open(const struct symbol_request *request, struct error *err);
// For a file that is known to be the Windows module, or its PDB. The descriptor is borrowed.
// `module_path` is NULL unless the module has been found too.
struct symbol_file *symbol_file_open_windows(int fd, const char *path, const char *module_path,
                                             struct error *err);
void symbol_file_close(struct symbol_file *file);

bool symbol_file_has_lines(const struct symbol_file *file);

// NULL without DWARF. The first call reads all its declarations. See symbols/types/module_types.h.
struct module_types *symbol_file_types(struct symbol_file *file);

// What is known of one address. Its texts last until the next lookup.
struct symbol_answer {
    const struct source_frame *frames;
    size_t frame_count;

    // These are only for an address that has no frames.
    const char *variable; // That holds it, or NULL.
    uint64_t offset_in_variable;
    uint64_t function_start; // Of the nameless function that holds it, or 0.
};

// An address inside the call that returns there.
uint64_t symbol_file_call_before(const struct symbol_file *file, uint64_t return_addr);

// `elf_addr` is an address as the ELF file counts them, or one from a Windows image's base, inside
// the instruction asked about.
struct symbol_answer symbol_file_lookup(struct symbol_file *file, uint64_t elf_addr);

// Each is NULL, or says what was not found and where we looked. The first is for a module that has
// no names but those it exports. The second is for one whose lookups have lacked inlined functions.
const char *symbol_file_missing_names(const struct symbol_file *file);
const char *symbol_file_missing_inlines(const struct symbol_file *file);
