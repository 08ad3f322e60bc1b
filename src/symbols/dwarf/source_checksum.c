#include "symbols/dwarf/source_checksum.h"

#include "base/path.h"
#include "symbols/dwarf/line_header.h"
#include "symbols/elf/elf_file.h"

#include <string.h>

// libiberty has it, but does not install its header.
void *md5_buffer(const char *buffer, size_t size, void *digest);

// NULL if that unit does not list the file with a checksum.
static const uint8_t *checksum_in(struct line_header *header, const char *path) {
    for (size_t i = 0; i < header->files.count; i++) {
        const struct line_file *file = &header->files.items[i];
        if (file->md5 && strcmp(path_base_name(file->name), path_base_name(path)) == 0 &&
            strcmp(line_header_path(header, i), path) == 0)
            return file->md5;
    }
    return NULL;
}

enum checksum_verdict source_checksum_compare(int module_fd, const char *build_id, const char *path,
                                              const void *contents, size_t size) {
    struct error ignored;
    CLEANUP(elf_file_cleanup) struct elf_file *module = elf_file_from_fd(module_fd, "", &ignored);
    if (!module || !*build_id || strcmp(module->build_id, build_id) != 0)
        return CHECKSUM_OTHER_BUILD;
    struct line_sections sections = {
        .line = elf_file_read(module, elf_file_section_named(module, ".debug_line")),
        .line_strings =
            elf_file_read_strings(module, elf_file_section_named(module, ".debug_line_str"))};
    for (uint64_t offset = 0; offset < sections.line.size;) {
        CLEANUP(line_header_free) struct line_header header = {0};
        struct dwarf_cursor program;
        if (!line_header_parse(&header, &sections, offset, "", &program))
            break;
        const uint8_t *recorded = checksum_in(&header, path);
        if (recorded) {
            uint32_t actual[LINE_MD5_BYTES / sizeof(uint32_t)];
            md5_buffer(contents, size, actual);
            return memcmp(actual, recorded, sizeof actual) ? CHECKSUM_DIFFERS : CHECKSUM_MATCHES;
        }
        offset = (uint64_t)(program.end - sections.line.data);
    }
    return CHECKSUM_UNKNOWN;
}
