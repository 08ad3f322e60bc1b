#include "symbols/unwind_tables.h"

#include "symbols/elf/elf_file.h"

struct unwind_tables unwind_tables_of_file(int fd) {
    static const char *const names[UNWIND_TABLE_COUNT] = {".eh_frame_hdr", ".eh_frame"};
    struct unwind_tables tables = {0};
    struct error ignored;
    CLEANUP(elf_file_cleanup)
    struct elf_file *file = fd < 0 ? NULL : elf_file_from_fd(fd, "", &ignored);
    for (size_t i = 0; file && i < UNWIND_TABLE_COUNT; i++) {
        Elf_Scn *section = elf_file_section_named(file, names[i]);
        GElf_Shdr header;
        if (section && gelf_getshdr(section, &header))
            tables.ranges[i] = range_of(header.sh_addr, header.sh_size, 0);
    }
    return tables;
}
