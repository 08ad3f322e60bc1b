#include "symbols/dwarf/split/split_units.h"

#include "base/path.h"
#include "symbols/dwarf/die.h"
#include "symbols/dwarf/split/package_index.h"

#include <dwarf.h>

void split_units_init(struct split_units *units, const struct dwarf_sections *module,
                      const struct symbol_request *request, const struct elf_file *debug) {
    *units = (struct split_units){.module = module,
                                  .package_paths = split_search_packages(request, debug),
                                  .directories = split_search_directories(request, debug)};
}

void split_units_free(struct split_units *units) {
    path_list_free(&units->package_paths);
    path_list_free(&units->directories);
    elf_file_close(units->package);
    free(units->missing);
}

void split_unit_close(struct split_unit *unit) {
    dwarf_view_close(&unit->view);
    elf_file_close(unit->file);
    *unit = (struct split_unit){0};
}

static bool find_root(struct split_unit *unit, uint64_t wanted_id) {
    struct split_ranges *ranges = &unit->ranges;
    Dwarf_CU *next = NULL;
    while (dwarf_get_units(unit->view.dwarf, next, &next, NULL, NULL, NULL, NULL) == 0) {
        uint8_t type;
        uint64_t id;
        if (dwarf_cu_info(next, &ranges->version, &type, &unit->root, NULL, &id,
                          &ranges->address_bytes, &ranges->offset_bytes) == 0 &&
            type == DW_UT_split_compile && id == wanted_id)
            return true;
    }
    return false;
}

static bool open_in_sections(struct split_unit *unit, const struct dwarf_sections *sections,
                             uint64_t id) {
    unit->ranges.lists = sections->bytes[DWARF_RNGLISTS];
    if (dwarf_view_open(&unit->view, sections) && find_root(unit, id))
        return true;
    dwarf_view_close(&unit->view);
    return false;
}

static bool open_in_file(struct split_unit *unit, const char *path, uint64_t id) {
    static const char info_name[] = ".debug_info.dwo";
    struct error ignored;
    CLEANUP(elf_file_cleanup) struct elf_file *file = elf_file_open(path, &ignored);
    if (!file)
        return false;
    struct dwarf_sections sections = dwarf_sections_read(file, ".dwo");
    // With -fdebug-types-section, each type has a section of this name too.
    Elf_Scn *info = elf_file_section_named(file, info_name);
    while (info && !open_in_sections(unit, &sections, id)) {
        info = elf_file_next_section_named(file, info, info_name);
        sections.bytes[DWARF_INFO] = elf_file_read(file, info);
    }
    if (!info || !elf_file_detach(file, &ignored)) {
        dwarf_view_close(&unit->view);
        return false;
    }
    unit->file = TAKE(file);
    return true;
}

// The index alone tells whether a package is the module's, before the rest of it is read.
static void try_package(struct split_units *units, const char *path, uint64_t id) {
    struct error ignored;
    CLEANUP(elf_file_cleanup) struct elf_file *file = elf_file_open(path, &ignored);
    if (!file)
        return;
    struct section_bytes index =
        elf_file_read(file, elf_file_section_named(file, ".debug_cu_index"));
    if (!package_index_has(index, id))
        return;
    units->package_sections = dwarf_sections_read(file, ".dwo");
    units->package_index = index;
    if (elf_file_detach(file, &ignored))
        units->package = TAKE(file);
}

// A package may lack some units, so it is sought anew for each until one is found.
static bool open_in_package(struct split_unit *unit, struct split_units *units, uint64_t id) {
    array_each (path, &units->package_paths)
        if (!units->package)
            try_package(units, *path, id);
    struct dwarf_sections sections = units->package_sections;
    return units->package && package_index_select(units->package_index, id, &sections) &&
           open_in_sections(unit, &sections, id);
}

static bool open_anywhere(struct split_unit *unit, struct split_units *units, Dwarf_Die *skeleton,
                          const char *name, uint64_t id) {
    if (open_in_package(unit, units, id))
        return true;
    CLEANUP(path_list_free)
    path_list paths =
        split_search_files(&units->directories, name, die_string(skeleton, DW_AT_comp_dir));
    array_each (path, &paths)
        if (open_in_file(unit, *path, id))
            return true;
    if (!units->missing) {
        CLEANUP(memory_cleanup) char *places = path_list_describe(&paths);
        units->missing = memory_format("no %s of this build is in %s, or at %s",
                                       path_base_name(name), units->package_paths.items[0], places);
    }
    return false;
}

// From the offset that the skeleton gives, in DWARF 5's attribute or in GNU's.
static struct section_bytes part_of(struct section_bytes section, Dwarf_Die *skeleton,
                                    unsigned attribute, unsigned gnu_attribute) {
    uint64_t offset = die_number(skeleton, attribute, die_number(skeleton, gnu_attribute, 0));
    if (offset >= section.size)
        return (struct section_bytes){0};
    return (struct section_bytes){.data = section.data + offset, .size = section.size - offset};
}

bool split_unit_open(struct split_unit *unit, struct split_units *units, Dwarf_Die *skeleton) {
    *unit = (struct split_unit){0};
    const char *name = die_string(skeleton, DW_AT_dwo_name);
    if (!name)
        name = die_string(skeleton, DW_AT_GNU_dwo_name);
    uint64_t id;
    if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0 ||
        !open_anywhere(unit, units, skeleton, name, id))
        return false;

    struct split_ranges *ranges = &unit->ranges;
    const struct section_bytes *module = units->module->bytes;
    ranges->addresses = part_of(module[DWARF_ADDR], skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base);
    if (ranges->version < 5)
        ranges->lists =
            part_of(module[DWARF_RANGES], skeleton, DW_AT_rnglists_base, DW_AT_GNU_ranges_base);
    Dwarf_Addr low_pc;
    ranges->base_addr = dwarf_lowpc(skeleton, &low_pc) == 0 ? low_pc : 0;
    return true;
}
