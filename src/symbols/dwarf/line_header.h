// The header of one unit's line program, DWARF 2 to 5: its parameters and its source files.
// It borrows the sections.
#pragma once

#include "base/containers/array.h"
#include "symbols/elf/elf_file.h"
#include "wire/linux/dwarf_cursor.h"

struct line_sections {
    struct section_bytes line;
    struct section_bytes strings, line_strings; // Both end in NUL.
};

enum { LINE_MD5_BYTES = 16 };

struct line_file {
    const char *name;
    uint64_t directory;
    const uint8_t *md5; // Of its contents, or NULL.
    char *path;         // Joined on first use.
};

typedef ARRAY(struct line_file) line_file_array;

struct line_header {
    uint8_t instruction_bytes;
    int8_t line_base;
    uint8_t line_range, opcode_base; // Neither is 0.
    const uint8_t *operand_counts;   // Of opcodes 1 to opcode_base - 1.
    line_file_array directories;     // The first is the unit's own.
    line_file_array files;
};

// Fills a zeroed header, which must be freed even on failure, and points `program` at the opcodes.
bool line_header_parse(struct line_header *header, const struct line_sections *sections,
                       uint64_t offset, const char *unit_directory, struct dwarf_cursor *program);
void line_header_free(struct line_header *header);

// Lasts as long as the header. "" if there is no such file.
const char *line_header_path(struct line_header *header, uint64_t file_index);
