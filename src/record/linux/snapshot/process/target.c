#include "record/linux/snapshot/process/target.h"

#include <assert.h>
#include <libelf.h>
#include <string.h>

enum { MOST_HEADERS = 64, MOST_DYNAMIC_ENTRIES = 256, MOST_CHAIN = 4096, MOST_NAME_BYTES = 64 };
enum { MOST_CODE_BYTES = 16 << 20 };

static void read_tables(const struct target *target, struct target_module *module,
                        const Elf64_Phdr *header) {
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t count = min_u64(header->p_memsz / sizeof *entries, MOST_DYNAMIC_ENTRIES);
    process_memory_read(&target->memory, module->bias + header->p_vaddr, entries,
                        count * sizeof *entries);
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        // The loader relocates these unless the section is read-only.
        uint64_t address =
            entries[i].d_un.d_ptr + (entries[i].d_un.d_ptr < module->bias ? module->bias : 0);
        if (entries[i].d_tag == DT_SYMTAB)
            module->symbols = address;
        else if (entries[i].d_tag == DT_STRTAB)
            module->names = address;
        else if (entries[i].d_tag == DT_GNU_HASH)
            module->hash_table = address;
    }
}

static void add_module(struct target *target, uint64_t start) {
    Elf64_Ehdr file;
    Elf64_Phdr headers[MOST_HEADERS];
    process_memory_read(&target->memory, start, &file, sizeof file);
    if (memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64)
        return;
    size_t count = min_u64(file.e_phnum, MOST_HEADERS);
    process_memory_read(&target->memory, start + file.e_phoff, headers, count * sizeof *headers);
    struct target_module module = {.start = start};
    bool has_code = false;
    for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
        if (header->p_type != PT_LOAD)
            continue;
        if (!module.end)
            module.bias = start - (header->p_vaddr - header->p_vaddr % PAGE_BYTES);
        module.end = module.bias + header->p_vaddr + header->p_memsz;
        const struct memory_area *area =
            process_memory_area(&target->memory, module.bias + header->p_vaddr);
        has_code |= header->p_flags & PF_X && area && area->is_executable;
    }
    for (const Elf64_Phdr *header = headers; header < headers + count; header++)
        if (header->p_type == PT_DYNAMIC)
            read_tables(target, &module, header);
    // A program may also map a library just to read it.
    if (has_code)
        array_push(&target->modules, module);
}

bool target_open(struct target *target, pid_t pid, pid_t tid, struct error *err) {
    *target = (struct target){0};
    if (!process_memory_open(&target->memory, pid, tid, err))
        return false;
    array_each (area, &target->memory.areas.all)
        if (area->starts_file)
            add_module(target, area->start);
    return true;
}

void target_close(struct target *target) {
    process_memory_close(&target->memory);
    array_free(&target->modules);
}

static uint32_t read_u32(const struct target *target, uint64_t address) {
    uint32_t value;
    process_memory_read(&target->memory, address, &value, sizeof value);
    return value;
}

// The start of a DT_GNU_HASH table. A Bloom filter follows, then each bucket's first symbol, and
// then a word for each hashed symbol, whose lowest bit ends its bucket's chain.
struct gnu_hash_header {
    uint32_t bucket_count, first_hashed_symbol, filter_words, filter_shift;
};

// Its versions of one name are all the same function here, so the first will do.
static Elf64_Sym find_symbol(const struct target *target, const struct target_module *module,
                             const char *name) {
    uint32_t hash = (uint32_t)elf_gnu_hash(name);
    struct gnu_hash_header head = {0};
    if (!module)
        return (Elf64_Sym){0};
    if (module->hash_table)
        process_memory_read(&target->memory, module->hash_table, &head, sizeof head);
    uint64_t buckets = module->hash_table + sizeof head + head.filter_words * sizeof(uint64_t);
    uint64_t chains = buckets + head.bucket_count * sizeof hash;
    uint32_t first =
        head.bucket_count ? read_u32(target, buckets + hash % head.bucket_count * sizeof hash) : 0;
    for (uint32_t index = first; first && index - first < MOST_CHAIN; index++) {
        Elf64_Sym symbol;
        char found[MOST_NAME_BYTES] = "";
        process_memory_read(&target->memory, module->symbols + index * sizeof symbol, &symbol,
                            sizeof symbol);
        process_memory_read(&target->memory, module->names + symbol.st_name, found,
                            sizeof found - 1);
        if (symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
            return symbol;
        if (read_u32(target, chains + (index - head.first_hashed_symbol) * sizeof hash) & 1)
            break;
    }
    return (Elf64_Sym){0};
}

uint64_t target_symbol_in(const struct target *target, const struct target_module *module,
                          const char *name) {
    uint64_t value = find_symbol(target, module, name).st_value;
    return value ? module->bias + value : 0;
}

// The linker gives each version a symbol of its name.
bool target_has_version(const struct target *target, const struct target_module *module,
                        const char *version) {
    return find_symbol(target, module, version).st_shndx == SHN_ABS;
}

const struct target_module *target_definer(const struct target *target, const char *name) {
    assert(target->modules.items || !target->modules.count);
    // Libraries are mapped downwards, so this finds the one that was loaded first.
    for (size_t i = target->modules.count; i-- > 0;)
        if (target_symbol_in(target, &target->modules.items[i], name))
            return &target->modules.items[i];
    return NULL;
}

const struct target_module *target_c_library(const struct target *target) {
    const struct target_module *glibc = target_definer(target, "gnu_get_libc_version");
    return glibc ? glibc : target_definer(target, "_dl_debug_addr");
}

const struct target_module *target_module_at(const struct target *target, uint64_t address) {
    array_each (module, &target->modules)
        if (address >= module->start && address < module->end)
            return module;
    return NULL;
}

uint64_t target_find_code(const struct target *target, const struct target_module *module,
                          const void *code, size_t size_bytes) {
    array_each (area, &target->memory.areas.all) {
        if (!area->is_executable || area->start < module->start || area->start >= module->end)
            continue;
        size_t size = min_u64(area->end - area->start, MOST_CODE_BYTES);
        CLEANUP(memory_cleanup) char *copy = memory_zeroed(size, 1);
        process_memory_read(&target->memory, area->start, copy, size);
        const char *found = memmem(copy, size, code, size_bytes);
        if (found)
            return area->start + (uint64_t)(found - copy);
    }
    return 0;
}
