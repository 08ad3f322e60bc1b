#include "symbols/dwarf/dwarf_index.h"

#include "symbols/dwarf/die_names.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/linked_code.h"
#include "symbols/dwarf/split/split_units.h"
#include "symbols/dwarf/unit_functions.h"

#include <dwarf.h>

struct decoded_unit {
    struct line_table lines;
    struct unit_functions functions;
    struct split_unit split;
};

struct unit {
    Dwarf_Die die;
    struct kept_code code;
    struct decoded_unit *decoded; // NULL until first used.
};

struct dwarf_index {
    struct dwarf_sections sections;
    struct dwarf_view view, shared_view;
    struct split_units split_units;
    ARRAY(struct unit) units;
    struct range_index by_addr; // Values are indices into `units`.
    struct die_names names;
};

// The units' own ranges are used, since clang writes no `.debug_aranges`.
static void index_units(struct dwarf_index *index, struct linked_code linked) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (dwarf_get_units(index->view.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
        if (!die.addr)
            continue;
        struct unit_code code = {.kept = kept_code_of_unit(linked, &die)};
        if (die_add_ranges(&die, code, &index->by_addr, index->units.count) != DIE_NO_CODE)
            array_push(&index->units, (struct unit){.die = die, .code = code.kept});
    }
    range_index_sort(&index->by_addr);
}

struct dwarf_index *dwarf_index_create(struct dwarf_files files,
                                       const struct symbol_request *request,
                                       struct demangler *demangler) {
    if (!elf_file_section_named(files.own, ".debug_info"))
        return NULL;
    struct dwarf_index *index = memory_zeroed(1, sizeof *index);
    index->sections = dwarf_sections_read(files.own, "");
    if (!dwarf_view_open(&index->view, &index->sections)) {
        free(index);
        return NULL;
    }
    if (files.shared) {
        struct dwarf_sections shared_sections = dwarf_sections_read(files.shared, "");
        if (dwarf_view_open(&index->shared_view, &shared_sections))
            dwarf_setalt(index->view.dwarf, index->shared_view.dwarf);
    }
    split_units_init(&index->split_units, &index->sections, request, files.own);
    index->names.demangler = demangler;
    index_units(index, linked_code_of(files.own));
    return index;
}

void dwarf_index_destroy(struct dwarf_index *index) {
    if (!index)
        return;
    array_each (unit, &index->units) {
        if (!unit->decoded)
            continue;
        line_table_free(&unit->decoded->lines);
        unit_functions_free(&unit->decoded->functions);
        split_unit_close(&unit->decoded->split);
        free(unit->decoded);
    }
    array_free(&index->units);
    range_index_free(&index->by_addr);
    die_names_free(&index->names);
    split_units_free(&index->split_units);
    dwarf_view_close(&index->view);
    dwarf_view_close(&index->shared_view);
    free(index);
}

static struct decoded_unit *decode(struct dwarf_index *index, struct unit *unit) {
    if (unit->decoded)
        return unit->decoded;
    struct decoded_unit *decoded = memory_zeroed(1, sizeof *decoded);
    const char *directory = die_string(&unit->die, DW_AT_comp_dir);
    const struct section_bytes *bytes = index->sections.bytes;
    struct line_sections line_sections = {.line = bytes[DWARF_LINE],
                                          .strings = bytes[DWARF_STR],
                                          .line_strings = bytes[DWARF_LINE_STR]};
    line_table_load(&decoded->lines, &line_sections,
                    die_number(&unit->die, DW_AT_stmt_list, UINT64_MAX), directory ? directory : "",
                    unit->code);
    decoded->functions = (struct unit_functions){.root = unit->die, .code.kept = unit->code};
    if (split_unit_open(&decoded->split, &index->split_units, &unit->die)) {
        decoded->functions.root = decoded->split.root;
        decoded->functions.code.split = &decoded->split.ranges;
    }
    unit->decoded = decoded;
    return decoded;
}

static struct source_frame frame_at(struct decoded_unit *unit, uint32_t file_index, uint32_t line) {
    return (struct source_frame){
        .function = "", .file = line_header_path(&unit->lines.header, file_index), .line = line};
}

size_t dwarf_index_lookup(struct dwarf_index *index, uint64_t elf_addr,
                          struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH],
                          uint64_t *entry_addr) {
    *entry_addr = elf_addr;
    // Several units may claim one inline function; the linker kept the first one's code.
    const struct indexed_range *range = range_index_lowest(&index->by_addr, elf_addr);
    if (!range)
        return 0;
    struct decoded_unit *unit = decode(index, &index->units.items[range->value]);

    const struct line_row *row = line_table_find(&unit->lines, elf_addr);
    frames[0] = row ? frame_at(unit, row->file_index, row->line)
                    : (struct source_frame){.function = "", .file = ""};
    size_t scope_index;
    struct unit_function *function = unit_functions_find(&unit->functions, elf_addr, &scope_index);
    if (!function)
        return row ? 1 : 0;
    *entry_addr = function->entry_addr;

    for (size_t last = 0;;) {
        struct call_scope *scope = &function->scopes.items[scope_index];
        if (!scope->name)
            scope->name = die_names_function(&index->names, &scope->die);
        frames[last].function = scope->name;
        if (scope_index == 0)
            return last + 1;
        last = min_u64(last + 1, SYMBOL_MAX_INLINE_DEPTH - 1);
        frames[last] = frame_at(unit, scope->call_file_index, scope->call_line);
        scope_index = scope->caller;
    }
}

struct unit_code dwarf_index_functions_at(struct dwarf_index *index, uint64_t elf_addr,
                                          die_array *functions) {
    const struct indexed_range *range = range_index_lowest(&index->by_addr, elf_addr);
    if (!range)
        return (struct unit_code){0};
    struct decoded_unit *unit = decode(index, &index->units.items[range->value]);
    size_t scope;
    const struct unit_function *function = unit_functions_find(&unit->functions, elf_addr, &scope);
    for (; function; scope = function->scopes.items[scope].caller) {
        array_push(functions, function->scopes.items[scope].die);
        if (scope == 0)
            break;
    }
    return unit->functions.code;
}

static void visit_units(Dwarf *dwarf, unit_visitor *visit, void *context) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
        if (root.addr)
            visit(context, root, NULL);
}

void dwarf_index_each_unit(struct dwarf_index *index, unit_visitor *visit, void *context) {
    visit_units(index->view.dwarf, visit, context);
    visit_units(index->shared_view.dwarf, visit, context);
    array_each (unit, &index->units) {
        if (!dwarf_hasattr(&unit->die, DW_AT_dwo_name) &&
            !dwarf_hasattr(&unit->die, DW_AT_GNU_dwo_name))
            continue;
        const struct unit_functions *functions = &decode(index, unit)->functions;
        if (functions->code.split)
            visit(context, functions->root, functions->code.split);
    }
}

struct die_names *dwarf_index_names(struct dwarf_index *index) {
    return &index->names;
}

const char *dwarf_index_missing_file(const struct dwarf_index *index) {
    return index->split_units.missing;
}
