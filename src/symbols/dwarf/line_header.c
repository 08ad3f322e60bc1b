#include "symbols/dwarf/line_header.h"

#include <dwarf.h>

struct parser {
    struct dwarf_cursor cursor;
    const struct line_sections *sections;
    size_t offset_size;
};

struct field {
    const char *text;
    uint64_t number;
    const uint8_t *sixteen_bytes;
};

static struct field read_string_offset(struct parser *parser, struct section_bytes strings) {
    uint64_t offset = dwarf_cursor_fixed(&parser->cursor, parser->offset_size);
    return (struct field){.text = offset < strings.size ? (const char *)strings.data + offset : ""};
}

static struct field read_field(struct parser *parser, uint64_t form) {
    struct dwarf_cursor *cursor = &parser->cursor;
    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = dwarf_cursor_string(cursor)};
    case DW_FORM_strp:
        return read_string_offset(parser, parser->sections->strings);
    case DW_FORM_line_strp:
        return read_string_offset(parser, parser->sections->line_strings);
    case DW_FORM_udata:
        return (struct field){.text = "", .number = dwarf_cursor_uleb(cursor)};
    case DW_FORM_data1:
        return (struct field){.text = "", .number = dwarf_cursor_fixed(cursor, 1)};
    case DW_FORM_data2:
        return (struct field){.text = "", .number = dwarf_cursor_fixed(cursor, 2)};
    case DW_FORM_data4:
        return (struct field){.text = "", .number = dwarf_cursor_fixed(cursor, 4)};
    case DW_FORM_data8:
        return (struct field){.text = "", .number = dwarf_cursor_fixed(cursor, 8)};
    case DW_FORM_data16: {
        const uint8_t *bytes = dwarf_cursor_take(cursor, LINE_MD5_BYTES).next;
        return (struct field){.text = "", .sixteen_bytes = cursor->failed ? NULL : bytes};
    }
    case DW_FORM_block:
        dwarf_cursor_block(cursor);
        break;
    default:
        dwarf_cursor_fail(cursor);
    }
    return (struct field){.text = ""};
}

// DWARF 5: a list of (content, form) pairs, then entries laid out that way.
static void read_described_entries(struct parser *parser, line_file_array *entries) {
    struct dwarf_cursor *cursor = &parser->cursor;
    uint8_t field_count = dwarf_cursor_byte(cursor);
    struct dwarf_cursor first_field = *cursor;
    for (unsigned i = 0; i < 2u * field_count; i++)
        dwarf_cursor_uleb(cursor);

    uint64_t count = dwarf_cursor_uleb(cursor);
    for (uint64_t i = 0; i < count && field_count && !cursor->failed; i++) {
        struct line_file entry = {.name = ""};
        struct dwarf_cursor layout = first_field;
        for (unsigned j = 0; j < field_count; j++) {
            uint64_t content = dwarf_cursor_uleb(&layout);
            struct field field = read_field(parser, dwarf_cursor_uleb(&layout));
            if (content == DW_LNCT_path)
                entry.name = field.text;
            else if (content == DW_LNCT_directory_index)
                entry.directory = field.number;
            else if (content == DW_LNCT_MD5)
                entry.md5 = field.sixteen_bytes;
        }
        array_push(entries, entry);
    }
}

// Before DWARF 5 both lists count from 1, and end with an empty name.
static void read_plain_entries(struct dwarf_cursor *cursor, struct line_header *header,
                               const char *unit_directory) {
    array_push(&header->directories, (struct line_file){.name = unit_directory});
    for (const char *name; *(name = dwarf_cursor_string(cursor));)
        array_push(&header->directories, (struct line_file){.name = name});
    array_push(&header->files, (struct line_file){.name = ""});
    for (const char *name; *(name = dwarf_cursor_string(cursor));) {
        array_push(&header->files,
                   (struct line_file){.name = name, .directory = dwarf_cursor_uleb(cursor)});
        dwarf_cursor_uleb(cursor); // Modification time.
        dwarf_cursor_uleb(cursor); // Size.
    }
}

bool line_header_parse(struct line_header *header, const struct line_sections *sections,
                       uint64_t offset, const char *unit_directory, struct dwarf_cursor *program) {
    struct section_bytes line = sections->line;
    if (offset >= line.size)
        return false;
    struct dwarf_cursor section = {.next = line.data + offset, .end = line.data + line.size};
    struct parser parser = {.sections = sections, .offset_size = 4};
    uint64_t length = dwarf_cursor_fixed(&section, 4);
    if (length == UINT32_MAX) {
        parser.offset_size = 8;
        length = dwarf_cursor_fixed(&section, 8);
    }
    *program = dwarf_cursor_take(&section, length);
    uint64_t version = dwarf_cursor_fixed(program, 2);
    if (version < 2 || version > 5)
        return false;
    if (version == 5)
        dwarf_cursor_take(program, 2); // Sizes of an address and a segment selector.
    parser.cursor = dwarf_cursor_take(program, dwarf_cursor_fixed(program, parser.offset_size));

    struct dwarf_cursor *cursor = &parser.cursor;
    header->instruction_bytes = dwarf_cursor_byte(cursor);
    if (version >= 4)
        dwarf_cursor_byte(cursor); // Operations per instruction, for VLIW machines.
    dwarf_cursor_byte(cursor);     // Whether rows start as statements.
    header->line_base = (int8_t)dwarf_cursor_byte(cursor);
    header->line_range = dwarf_cursor_byte(cursor);
    header->opcode_base = dwarf_cursor_byte(cursor);
    if (!header->line_range || !header->opcode_base)
        return false;
    header->operand_counts = dwarf_cursor_take(cursor, header->opcode_base - 1u).next;

    if (version == 5) {
        read_described_entries(&parser, &header->directories);
        read_described_entries(&parser, &header->files);
    } else {
        read_plain_entries(cursor, header, unit_directory);
    }
    return !cursor->failed;
}

void line_header_free(struct line_header *header) {
    array_each (file, &header->files)
        free(file->path);
    array_free(&header->files);
    array_free(&header->directories);
}

// Keeps `..`, which cannot be resolved without following symbolic links.
static char *join_paths(const char *base, const char *path) {
    if (path[0] == '/' || !base[0])
        return memory_copy_text(path);
    while (path[0] == '.' && (path[1] == '/' || !path[1]))
        path += 1 + strspn(path + 1, "/");
    bool needs_slash = path[0] && base[strlen(base) - 1] != '/';
    return memory_format("%s%s%s", base, needs_slash ? "/" : "", path);
}

static const char *directory_name(const struct line_header *header, uint64_t index) {
    return index < header->directories.count ? header->directories.items[index].name : "";
}

const char *line_header_path(struct line_header *header, uint64_t file_index) {
    if (file_index >= header->files.count || !header->files.items[file_index].name[0])
        return "";
    struct line_file *file = &header->files.items[file_index];
    if (!file->path) {
        const char *below_unit = file->directory ? directory_name(header, file->directory) : "";
        CLEANUP(memory_cleanup) char *directory = join_paths(directory_name(header, 0), below_unit);
        file->path = join_paths(directory, file->name);
    }
    return file->path;
}
