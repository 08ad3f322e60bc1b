// What a Windows executable or DLL says of itself: which build it is, where its names are, and
// which functions it exports. Read with pread, and trusted in nothing.
#pragma once

#include "base/bytes.h"
#include "base/containers/range_index.h"

// In hex: a PDB's GUID and age, and a module's time stamp and size. docs/formats/raw.md says how a
// build id is made of them.
enum {
    PDB_ID_DIGITS = 40,
    PE_STAMP_DIGITS = 16,
    PE_BUILD_ID_BYTES = PDB_ID_DIGITS + PE_STAMP_DIGITS + 1
};

struct pe_function {
    uint32_t start, end; // From the image's base.
    char *name;
};

struct pe_section {
    uint32_t start, file_offset, file_bytes;
};

// A zeroed one is empty.
struct pe_file {
    char build_id[PE_BUILD_ID_BYTES];
    char *pdb_path; // As the linker wrote it, or NULL.
    uint64_t base;  // Where the linker meant it to be loaded.
    bool has_dwarf, has_symbol_table;
    ARRAY(struct pe_section) sections;
    ARRAY(struct pe_function) exports; // In order. Only those whose extent is known.
    struct range_index functions;      // All that have unwind data.
};

// False if it is no such file. Call pe_file_free() either way.
bool pe_file_read(struct pe_file *file, int fd);
void pe_file_free(struct pe_file *file);

// NULL outside every exported function: the nearest name would be another function's.
const char *pe_file_export_at(const struct pe_file *file, uint64_t offset);

// Of the function that holds the offset, named or not; 0 if none does.
uint64_t pe_file_function_start(const struct pe_file *file, uint64_t offset);

// Whether they are of the same build. Stripping or signing a file changes all but its PDB's id.
bool pe_build_ids_match(const char *a, const char *b);

// From a GUID as it lies in a file, and an age.
void pdb_id_format(char id[PDB_ID_DIGITS + 1], struct cursor guid, uint32_t age);
// A module with nothing in it but the path of a PDB.
void pe_file_write_stub(byte_array *out, const char *pdb_path);
