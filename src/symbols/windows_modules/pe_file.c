#include "symbols/windows_modules/pe_file.h"

#include "base/os/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    HEADERS_PLACE_OFFSET = 0x3c,
    FILE_HEADER_BYTES = 24,
    SECTION_BYTES = 40,
    DEBUG_ENTRY_BYTES = 28
};
enum { PE_SIGNATURE = 0x4550, MAGIC_32 = 0x10b, MAGIC_64 = 0x20b, MACHINE_X64 = 0x8664 };
enum { EXPORTS = 0, FUNCTIONS = 3, DEBUG = 6, DIRECTORY_COUNT = 16, CODE_VIEW = 2 };
enum {
    MOST_TABLE_BYTES = 64 << 20,
    MOST_NAME_BYTES = 4096,
    MOST_DEBUG_ENTRIES = 64,
    MOST_EXPORTS = 65536
};
enum { MOST_SECTIONS = 1024 };

struct directory {
    uint32_t start, size_bytes;
};

// Empty unless all of it is there. It lasts until the buffer's next use.
static struct cursor read_bytes(int fd, uint64_t offset, uint64_t size_bytes, byte_array *buffer) {
    if (size_bytes == 0 || size_bytes > MOST_TABLE_BYTES ||
        !file_read_at(fd, &(char){0}, 1, offset + size_bytes - 1))
        return (struct cursor){.failed = true};
    array_reserve(buffer, size_bytes);
    return file_read_at(fd, buffer->items, size_bytes, offset)
               ? (struct cursor){buffer->items, size_bytes}
               : (struct cursor){.failed = true};
}

// As much of it as its section has.
static struct cursor read_image(const struct pe_file *file, int fd, struct directory place,
                                byte_array *buffer) {
    array_each (section, &file->sections) {
        uint32_t inside = place.start - section->start;
        if (place.start >= section->start && inside < section->file_bytes)
            return read_bytes(fd, (uint64_t)section->file_offset + inside,
                              min_u64(place.size_bytes, section->file_bytes - inside), buffer);
    }
    return (struct cursor){.failed = true};
}

static uint32_t number_at(struct cursor bytes, uint64_t offset, size_t size_bytes) {
    cursor_bytes(&bytes, offset);
    return bytes.failed ? 0 : (uint32_t)cursor_fixed(&bytes, size_bytes);
}

static char *copy_text(struct cursor bytes) {
    return bytes.left && *bytes.position
               ? memory_format("%.*s", (int)bytes.left, (const char *)bytes.position)
               : NULL;
}

void pdb_id_format(char id[PDB_ID_DIGITS + 1], struct cursor guid, uint32_t age) {
    static const uint8_t field_bytes[] = {4, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1};
    for (size_t i = 0; i < COUNT_OF(field_bytes); i++)
        id += sprintf(id, "%0*" PRIx64, 2 * field_bytes[i], cursor_fixed(&guid, field_bytes[i]));
    sprintf(id, "%08" PRIx32, age);
}

static void read_code_view(struct pe_file *file, int fd, struct directory place) {
    CLEANUP(array_cleanup) byte_array entries_buffer = {0}, buffer = {0};
    place.size_bytes =
        (uint32_t)min_u64(place.size_bytes, (size_t)MOST_DEBUG_ENTRIES * DEBUG_ENTRY_BYTES);
    struct cursor entries = read_image(file, fd, place, &entries_buffer);
    for (; entries.left >= DEBUG_ENTRY_BYTES; cursor_bytes(&entries, DEBUG_ENTRY_BYTES)) {
        struct directory data = {number_at(entries, 20, 4),
                                 (uint32_t)min_u64(number_at(entries, 16, 4), MOST_NAME_BYTES)};
        struct cursor view = read_image(file, fd, data, &buffer);
        if (number_at(entries, 12, 4) != CODE_VIEW || view.left < 24 ||
            memcmp(view.position, "RSDS", 4) != 0)
            continue;
        pdb_id_format(file->build_id, (struct cursor){view.position + 4, 16},
                      number_at(view, 20, 4));
        cursor_bytes(&view, 24);
        file->pdb_path = copy_text(view);
        return;
    }
}

// The table of functions is in order. Returns 0 if none starts there.
static uint32_t end_of_function(struct cursor functions, uint32_t start) {
    enum { ENTRY_BYTES = 12 };
    size_t low = 0;
    for (size_t high = functions.left / ENTRY_BYTES; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (number_at(functions, middle * ENTRY_BYTES, 4) < start)
            low = middle + 1;
        else
            high = middle;
    }
    return number_at(functions, low * ENTRY_BYTES, 4) == start
               ? number_at(functions, low * ENTRY_BYTES + 4, 4)
               : 0;
}

static int compare_functions(const void *left, const void *right) {
    const struct pe_function *a = left, *b = right;
    return a->start != b->start ? compare_u64(a->start, b->start) : strcmp(b->name, a->name);
}

static void read_exports(struct pe_file *file, int fd, const struct directory *directories) {
    CLEANUP(array_cleanup) byte_array first = {0};
    CLEANUP(array_cleanup) byte_array second = {0};
    CLEANUP(array_cleanup) byte_array third = {0};
    CLEANUP(array_cleanup) byte_array fourth = {0};
    CLEANUP(array_cleanup) byte_array text = {0};
    struct cursor header =
        read_image(file, fd, (struct directory){directories[EXPORTS].start, 40}, &text);
    uint32_t count = (uint32_t)min_u64(number_at(header, 24, 4), MOST_EXPORTS);
    struct cursor addresses = read_image(
        file, fd, (struct directory){number_at(header, 28, 4), 4 * MOST_EXPORTS}, &first);
    struct cursor names =
        read_image(file, fd, (struct directory){number_at(header, 32, 4), 4 * count}, &second);
    struct cursor indices =
        read_image(file, fd, (struct directory){number_at(header, 36, 4), 2 * count}, &third);
    struct cursor functions = read_image(file, fd, directories[FUNCTIONS], &fourth);
    while (names.left >= 4 && indices.left >= 2) {
        uint32_t start = number_at(addresses, 4 * cursor_fixed(&indices, 2), 4),
                 end = end_of_function(functions, start);
        struct directory place = {(uint32_t)cursor_fixed(&names, 4), MOST_NAME_BYTES};
        char *name = end > start ? copy_text(read_image(file, fd, place, &text)) : NULL;
        if (name)
            array_push(&file->exports, (struct pe_function){start, end, name});
    }
    array_sort(&file->exports, compare_functions);
}

// A long name is "/OFFSET", into the texts that follow the symbol table.
static bool is_dwarf_section(const uint8_t *name, int fd, uint64_t texts_offset) {
    static const char wanted[] = ".debug_info";
    char digits[8] = "", found[sizeof wanted];
    memcpy(digits, name + 1, sizeof digits - 1);
    return *name == '/' &&
           file_read_at(fd, found, sizeof found, texts_offset + strtoul(digits, NULL, 10)) &&
           memcmp(found, wanted, sizeof wanted) == 0;
}

static void read_sections(struct pe_file *file, int fd, struct cursor table,
                          uint64_t texts_offset) {
    for (; table.left >= SECTION_BYTES; cursor_bytes(&table, SECTION_BYTES)) {
        array_push(&file->sections,
                   (struct pe_section){number_at(table, 12, 4), number_at(table, 20, 4),
                                       number_at(table, 16, 4)});
        file->has_dwarf |= is_dwarf_section(table.position, fd, texts_offset);
    }
}

bool pe_file_read(struct pe_file *file, int fd) {
    enum { SYMBOL_BYTES = 18 };
    CLEANUP(array_cleanup) byte_array buffer = {0}, optional_buffer = {0}, table_buffer = {0};
    *file = (struct pe_file){0};
    struct cursor start = read_bytes(fd, 0, HEADERS_PLACE_OFFSET + 4, &buffer);
    uint64_t offset = number_at(start, HEADERS_PLACE_OFFSET, 4);
    if (start.failed || memcmp(start.position, "MZ", 2) != 0)
        return false;
    struct cursor header = read_bytes(fd, offset, FILE_HEADER_BYTES, &buffer);
    struct cursor optional =
        read_bytes(fd, offset + FILE_HEADER_BYTES, number_at(header, 20, 2), &optional_buffer);
    uint32_t magic = number_at(optional, 0, 2), symbol_count = number_at(header, 16, 4);
    if (number_at(header, 0, 4) != PE_SIGNATURE || (magic != MAGIC_32 && magic != MAGIC_64) ||
        number_at(header, 6, 2) > MOST_SECTIONS)
        return false;
    read_sections(file, fd,
                  read_bytes(fd, offset + FILE_HEADER_BYTES + optional.left,
                             (uint64_t)number_at(header, 6, 2) * SECTION_BYTES, &table_buffer),
                  number_at(header, 12, 4) + (uint64_t)symbol_count * SYMBOL_BYTES);
    file->has_symbol_table = symbol_count != 0;

    struct directory directories[DEBUG + 1] = {0};
    size_t count_offset = magic == MAGIC_64 ? 108 : 92;
    for (size_t i = 0; i < COUNT_OF(directories) && i < number_at(optional, count_offset, 4); i++)
        directories[i] = (struct directory){number_at(optional, count_offset + 4 + 8 * i, 4),
                                            number_at(optional, count_offset + 8 + 8 * i, 4)};
    read_code_view(file, fd, directories[DEBUG]);
    bool has_code_view = *file->build_id;
    char *end = file->build_id + strlen(file->build_id);
    end += sprintf(end, "%08" PRIx32 "%08" PRIx32, number_at(header, 8, 4),
                   number_at(optional, 56, 4));
    if (!has_code_view)
        sprintf(end, "%08" PRIx32, number_at(optional, 64, 4));
    if (number_at(header, 4, 2) == MACHINE_X64)
        read_exports(file, fd, directories);
    return true;
}

void pe_file_free(struct pe_file *file) {
    array_each (function, &file->exports)
        free(function->name);
    array_free(&file->exports);
    array_free(&file->sections);
    free(TAKE(file->pdb_path));
}

const char *pe_file_export_at(const struct pe_file *file, uint64_t offset) {
    size_t low = 0;
    for (size_t high = file->exports.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (file->exports.items[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && offset < file->exports.items[low - 1].end ? file->exports.items[low - 1].name
                                                            : NULL;
}

bool pe_build_ids_match(const char *a, const char *b) {
    return strlen(a) == strlen(b) && strncmp(a, b, PDB_ID_DIGITS) == 0;
}

static void put_at(byte_array *out, size_t offset, uint64_t number, size_t size_bytes) {
    array_extend(out, offset);
    bytes_append_fixed(out, number, size_bytes);
}

void pe_file_write_stub(byte_array *out, const char *pdb_path) {
    enum {
        HEADER = 0x40,
        OPTIONAL = HEADER + FILE_HEADER_BYTES,
        OPTIONAL_BYTES = 112 + 8 * DIRECTORY_COUNT
    };
    enum {
        SECTION = OPTIONAL + OPTIONAL_BYTES,
        DATA = 0x200,
        DATA_BYTES = 0x200,
        VIEW = DATA + DEBUG_ENTRY_BYTES
    };
    bytes_append(out, "MZ", 2);
    put_at(out, HEADERS_PLACE_OFFSET, HEADER, 4);
    put_at(out, HEADER, PE_SIGNATURE, 4);
    put_at(out, HEADER + 4, MACHINE_X64, 2);
    put_at(out, HEADER + 6, 1, 2);
    put_at(out, HEADER + 20, OPTIONAL_BYTES, 2);
    put_at(out, OPTIONAL, MAGIC_64, 2);
    put_at(out, OPTIONAL + 108, DIRECTORY_COUNT, 4);
    put_at(out, OPTIONAL + 112 + 8 * DEBUG, DATA, 4);
    put_at(out, OPTIONAL + 116 + 8 * DEBUG, DEBUG_ENTRY_BYTES, 4);
    // One section, which lies at the same offset in the file and in the image.
    for (size_t field = 8; field < 24; field += 8) {
        put_at(out, SECTION + field, DATA_BYTES, 4);
        put_at(out, SECTION + field + 4, DATA, 4);
    }
    put_at(out, DATA + 12, CODE_VIEW, 4);
    put_at(out, DATA + 16, 24 + strlen(pdb_path) + 1, 4);
    put_at(out, DATA + 20, VIEW, 4);
    put_at(out, DATA + 24, VIEW, 4);
    bytes_append(out, "RSDS", 4);
    array_extend(out, VIEW + 24);
    bytes_append(out, pdb_path, strlen(pdb_path));
    array_extend(out, DATA + DATA_BYTES);
}
