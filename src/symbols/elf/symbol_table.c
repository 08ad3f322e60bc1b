#include "symbols/elf/symbol_table.h"

#include "symbols/demangle.h"
#include "symbols/source_frame.h"

#include <limits.h>
#include <string.h>

static bool is_function(const GElf_Sym *symbol) {
    // Assembly often gives a function a size and no type.
    int type = GELF_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

bool symbol_table_load(struct symbol_table *table, const struct elf_file *file, uint32_t type) {
    Elf_Scn *section = elf_file_section_of_type(file, type);
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return false;
    table->symbols = elf_getdata(section, NULL);
    table->names = elf_file_read_strings(file, elf_getscn(file->elf, header.sh_link));

    uint64_t thumb_bit = elf_file_has_thumb_bits(file);
    GElf_Sym symbol;
    for (int i = 0; i < INT_MAX && gelf_getsym(table->symbols, i, &symbol); i++) {
        uint64_t start = symbol.st_value & ~thumb_bit;
        if (is_function(&symbol) && symbol.st_name && symbol.st_name < table->names.size)
            range_index_add(&table->by_addr, start, start + symbol.st_size, (size_t)i);
    }
    range_index_sort(&table->by_addr);
    return table->by_addr.ranges.count > 0;
}

void symbol_table_free(struct symbol_table *table) {
    range_index_free(&table->by_addr);
    range_index_free(&table->variables);
}

struct alias {
    const char *name;
    bool is_local;
};

static struct alias alias_at(const struct symbol_table *table, const struct indexed_range *range) {
    GElf_Sym symbol = {0};
    gelf_getsym(table->symbols, (int)range->value, &symbol);
    return (struct alias){.name = (const char *)table->names.data + symbol.st_name,
                          .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL};
}

static bool has_stem_of(const char *name, const char *other) {
    size_t length = symbol_stem_length(name);
    return other && symbol_stem_length(other) == length && memcmp(other, name, length) == 0;
}

static size_t leading_underscores(const char *name) {
    return min_u64(strspn(name, "_"), 3);
}

// Whether `a` is the more public name of the two. Weak ranks with global: glibc's `calloc` is a
// weak `__libc_calloc`.
static bool is_better(struct alias a, struct alias b, const char *preferred) {
    if (leading_underscores(a.name) != leading_underscores(b.name))
        return leading_underscores(a.name) < leading_underscores(b.name);
    if (a.is_local != b.is_local)
        return b.is_local;
    if (has_stem_of(a.name, preferred) != has_stem_of(b.name, preferred))
        return has_stem_of(a.name, preferred);
    if (symbol_stem_length(a.name) != symbol_stem_length(b.name))
        return symbol_stem_length(a.name) < symbol_stem_length(b.name);
    return strcmp(a.name, b.name) < 0;
}

static const char *find_in(const struct symbol_table *table, const struct range_index *index,
                           uint64_t elf_addr, const char *preferred, uint64_t *offset) {
    struct range_search search = range_index_search(index, elf_addr);
    const struct indexed_range *innermost = range_search_next(&search);
    if (!innermost)
        return NULL;
    struct alias best = alias_at(table, innermost);
    for (const struct indexed_range *range;
         (range = range_search_next(&search)) && range->start == innermost->start;) {
        struct alias other = alias_at(table, range);
        if (is_better(other, best, preferred))
            best = other;
    }
    *offset = elf_addr - innermost->start;
    return best.name;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t elf_addr,
                              const char *preferred) {
    return find_in(table, &table->by_addr, elf_addr, preferred, &(uint64_t){0});
}

static void index_variables(struct symbol_table *table) {
    GElf_Sym symbol;
    for (int i = 0; i < INT_MAX && table->symbols && gelf_getsym(table->symbols, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        uint64_t start = symbol.st_value + (type == STT_TLS ? SYMBOL_THREAD_LOCALS : 0);
        if ((type == STT_OBJECT || type == STT_TLS) && symbol.st_shndx != SHN_UNDEF &&
            symbol.st_shndx != SHN_ABS && symbol.st_name && symbol.st_name < table->names.size)
            range_index_add(&table->variables, start, start + symbol.st_size, (size_t)i);
    }
    range_index_sort(&table->variables);
    table->has_variables = true;
}

const char *symbol_table_find_variable(struct symbol_table *table, uint64_t elf_addr,
                                       uint64_t *offset) {
    if (!table->has_variables)
        index_variables(table);
    return find_in(table, &table->variables, elf_addr, NULL, offset);
}
