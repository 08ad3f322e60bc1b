#include "symbols/dwarf/dwarf_loader.h"

#include "base/os/file.h"
#include "symbols/dwarf/die.h"
#include "symbols/dwarf/dwarf_memory.h"

#include <dwarf.h>
#include <string.h>

static bool is_needed(const char *section_name) {
    static const char *const needed[] = {
        "info", "abbrev", "str", "line_str", "str_offsets", "addr", "ranges", "rnglists", "line",
    };
    const char *suffix = strchr(section_name, '_') + 1;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (strcmp(suffix, needed[i]) == 0)
            return true;
    return false;
}

// libdw passes over sections without contents. Hiding `.gnu_debugaltlink` stops its own search,
// which checks neither the kind of file nor its build id.
static void hide_unneeded_sections(const struct elf_file *file) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name = elf_file_section_name(file, section);
        GElf_Shdr header;
        if (strstr(name, "debug") && strchr(name, '_') && !is_needed(name) &&
            gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

Dwarf *dwarf_loader_begin(const struct elf_file *file) {
    if (!elf_file_section_named(file, ".debug_info"))
        return NULL;
    hide_unneeded_sections(file);
    // libdw 0.188 trusts these to end in NUL. It is given the same buffers.
    elf_file_read_strings(file, elf_file_section_named(file, ".debug_str"));
    elf_file_read_strings(file, elf_file_section_named(file, ".debug_line_str"));
    return dwarf_memory_adopt(dwarf_begin_elf(file->elf, DWARF_C_READ, NULL));
}

// Frees `path`.
static bool is_special_file(char *path) {
    struct stat status;
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    free(path);
    return special;
}

// libdw cannot be handed a split file, so this checks each place where it will look.
static bool split_search_is_safe(const struct elf_file *file, Dwarf_Die *unit) {
    const char *name = die_string(unit, DW_AT_dwo_name);
    if (!name)
        name = die_string(unit, DW_AT_GNU_dwo_name);
    if (!name || is_special_file(memory_format("%s.dwp", file->real_path)))
        return false;
    if (name[0] == '/')
        return !is_special_file(memory_copy_text(name));

    const char *path = file->real_path;
    int length = (int)(path_base_name(path) - path);
    if (is_special_file(memory_format("%.*s%s", length, path, name)))
        return false;
    const char *directory = die_string(unit, DW_AT_comp_dir);
    return !directory || !is_special_file(memory_format(
                             "%.*s%s/%s", directory[0] == '/' ? 0 : length, path, directory, name));
}

Dwarf_Die dwarf_loader_unit_root(const struct elf_file *file, Dwarf_Die *unit) {
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split_search_is_safe(file, unit) &&
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 && split.addr) {
        dwarf_memory_adopt(dwarf_cu_getdwarf(split.cu));
        return split;
    }
    return *unit;
}
