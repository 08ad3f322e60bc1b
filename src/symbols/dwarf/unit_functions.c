#include "symbols/dwarf/unit_functions.h"

#include <dwarf.h>

void unit_functions_free(struct unit_functions *unit) {
    array_each (function, &unit->functions) {
        array_free(&function->scopes);
        range_index_free(&function->inlined);
    }
    array_free(&unit->functions);
    range_index_free(&unit->by_addr);
}

static void index_functions(struct unit_functions *unit, enum unit_search search) {
    unit_functions_free(unit);
    unit->searched = search;
    CLEANUP(die_walk_cleanup) struct die_walk walk = {.die = unit->root};
    for (bool descend = true; die_walk_next(&walk, descend);) {
        int tag = dwarf_tag(&walk.die);
        descend = search == UNIT_SEARCHED_EVERYWHERE || tag == DW_TAG_namespace;
        if (tag != DW_TAG_subprogram)
            continue;
        uint64_t entry_addr =
            die_add_ranges(&walk.die, unit->code, &unit->by_addr, unit->functions.count);
        if (entry_addr != DIE_NO_CODE)
            array_push(&unit->functions,
                       (struct unit_function){.die = walk.die, .entry_addr = entry_addr});
    }
    range_index_sort(&unit->by_addr);
}

static struct call_scope inlined_scope(Dwarf_Die *die, size_t caller) {
    return (struct call_scope){
        .die = *die,
        .caller = caller,
        .call_file_index = (uint32_t)die_number(die, DW_AT_call_file, UINT32_MAX),
        .call_line = (uint32_t)die_number(die, DW_AT_call_line, 0),
    };
}

static void index_inlined_calls(struct unit_function *function, struct unit_code code) {
    if (function->entry_addr == 0)
        code.kept.start = 0;
    array_push(&function->scopes, (struct call_scope){.die = function->die});
    CLEANUP(array_cleanup) ARRAY(size_t) scope_at_depth = {0};
    array_push(&scope_at_depth, 0);
    CLEANUP(die_walk_cleanup) struct die_walk walk = {.die = function->die};
    for (bool descend = true; die_walk_next(&walk, descend);) {
        int tag = dwarf_tag(&walk.die);
        descend = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                  tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (!descend)
            continue;
        size_t depth = walk.ancestors.count;
        array_extend(&scope_at_depth, depth + 1);
        size_t scope = scope_at_depth.items[depth - 1];
        if (tag == DW_TAG_inlined_subroutine) {
            array_push(&function->scopes, inlined_scope(&walk.die, scope));
            scope = function->scopes.count - 1;
            die_add_ranges(&walk.die, code, &function->inlined, scope);
        }
        scope_at_depth.items[depth] = scope;
    }
    range_index_sort(&function->inlined);
}

struct unit_function *unit_functions_find(struct unit_functions *unit, uint64_t elf_addr,
                                          size_t *innermost) {
    if (unit->searched == UNIT_NOT_SEARCHED)
        index_functions(unit, UNIT_SEARCHED_NAMESPACES);
    const struct indexed_range *range = range_index_lowest(&unit->by_addr, elf_addr);
    // Lambdas and nested functions lie inside types and functions, which are most of a unit.
    if (!range && unit->searched != UNIT_SEARCHED_EVERYWHERE) {
        index_functions(unit, UNIT_SEARCHED_EVERYWHERE);
        range = range_index_lowest(&unit->by_addr, elf_addr);
    }
    if (!range)
        return NULL;

    struct unit_function *function = &unit->functions.items[range->value];
    if (!function->scopes.count)
        index_inlined_calls(function, unit->code);
    const struct indexed_range *inlined = range_index_highest(&function->inlined, elf_addr);
    *innermost = inlined ? inlined->value : 0;
    return function;
}
