// Section headers are not loaded, so each section is found through the program headers, as the
// loader finds it. The process is not trusted: every read stays inside one of the module's
// segments.
#include "symbols/elf/memory_image.h"

#include "base/bytes.h"
#include "base/os/file.h"

#include <dwarf.h>
#include <elf.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_SEGMENTS = 128, MOST_SECTION_BYTES = 1 << 30 };

struct module {
    int memory_fd;
    uint64_t load_bias;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
};

// The file that is being made.
struct image {
    byte_array bytes, section_names;
    ARRAY(Elf64_Shdr) sections;
};

static void image_free(struct image *image) {
    array_free(&image->bytes);
    array_free(&image->section_names);
    array_free(&image->sections);
}

// From the address to the end of its segment; 0 outside all of them.
static uint64_t bytes_from(const struct module *module, uint64_t elf_addr) {
    for (size_t i = 0; i < module->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD && elf_addr - segment->p_vaddr < segment->p_filesz)
            return segment->p_filesz - (elf_addr - segment->p_vaddr);
    }
    return 0;
}

static bool read_at(const struct module *module, uint64_t elf_addr, void *data, size_t size) {
    return size <= bytes_from(module, elf_addr) &&
           file_read_at(module->memory_fd, data, size, module->load_bias + elf_addr);
}

static void align(byte_array *bytes) {
    array_extend(bytes, (bytes->count + 7) / 8 * 8);
}

static void list_section(struct image *image, const char *name, Elf64_Shdr section) {
    section.sh_name = (uint32_t)image->section_names.count;
    bytes_append(&image->section_names, name, strlen(name) + 1);
    array_push(&image->sections, section);
}

static bool copy_section(struct image *image, const struct module *module, const char *name,
                         Elf64_Shdr section) {
    if (section.sh_size > min_u64(bytes_from(module, section.sh_addr), MOST_SECTION_BYTES))
        return false;
    align(&image->bytes);
    section.sh_offset = image->bytes.count;
    array_extend(&image->bytes, section.sh_offset + section.sh_size);
    if (!read_at(module, section.sh_addr, image->bytes.items + section.sh_offset, section.sh_size))
        return false;
    list_section(image, name, section);
    return true;
}

// `.eh_frame_hdr` starts by saying where `.eh_frame` is. That ends with an empty entry.
static void copy_unwind_tables(struct image *image, const struct module *module,
                               uint64_t index_addr) {
    struct {
        uint8_t version, distance_encoding, count_encoding, table_encoding;
        int32_t distance;
    } index;
    if (!read_at(module, index_addr, &index, sizeof index) ||
        index.distance_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return;
    uint64_t start =
        index_addr + sizeof index - sizeof index.distance + (uint64_t)(int64_t)index.distance;
    copy_section(image, module, ".eh_frame",
                 (Elf64_Shdr){.sh_type = SHT_PROGBITS,
                              .sh_addr = start,
                              .sh_size = bytes_from(module, start)});
}

// 0 if the dynamic section has no such entry.
static uint64_t dynamic_value(const struct module *module, uint64_t dynamic_addr, int64_t tag) {
    Elf64_Dyn entry;
    for (uint64_t at = dynamic_addr; read_at(module, at, &entry, sizeof entry); at += sizeof entry)
        if (entry.d_tag == tag || entry.d_tag == DT_NULL)
            return entry.d_tag == tag ? entry.d_un.d_val : 0;
    return 0;
}

// glibc's loader turns these into run-time addresses, and musl's leaves them alone.
static uint64_t dynamic_address(const struct module *module, uint64_t dynamic_addr, int64_t tag) {
    uint64_t address = dynamic_value(module, dynamic_addr, tag);
    return bytes_from(module, address - module->load_bias) ? address - module->load_bias : address;
}

// A GNU hash table has a chain of words for each bucket, one word for each symbol, and the lowest
// bit ends a chain. So the last symbol is at the end of the chain that starts last.
static uint64_t count_hashed_symbols(const struct module *module, uint64_t table_addr) {
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } table;
    if (!read_at(module, table_addr, &table, sizeof table))
        return 0;
    uint64_t buckets_addr = table_addr + sizeof table + table.filter_words * sizeof(uint64_t);
    uint64_t buckets_bytes = table.bucket_count * sizeof(uint32_t);
    if (buckets_bytes > min_u64(bytes_from(module, buckets_addr), MOST_SECTION_BYTES))
        return 0;
    CLEANUP(memory_cleanup) uint32_t *buckets = memory_zeroed(table.bucket_count, sizeof *buckets);
    if (!read_at(module, buckets_addr, buckets, buckets_bytes))
        return 0;
    uint64_t symbol = 0;
    for (size_t i = 0; i < table.bucket_count; i++)
        symbol = max_u64(symbol, buckets[i]);
    if (symbol < table.first_symbol)
        return 0;
    for (uint32_t word;; symbol++) {
        uint64_t word_addr =
            buckets_addr + buckets_bytes + (symbol - table.first_symbol) * sizeof word;
        if (!read_at(module, word_addr, &word, sizeof word))
            return 0;
        if (word & 1)
            return symbol + 1;
    }
}

static uint64_t count_symbols(const struct module *module, uint64_t dynamic_addr) {
    uint64_t gnu_table_addr = dynamic_address(module, dynamic_addr, DT_GNU_HASH);
    if (gnu_table_addr)
        return count_hashed_symbols(module, gnu_table_addr);
    struct {
        uint32_t bucket_count, symbol_count;
    } table;
    uint64_t table_addr = dynamic_address(module, dynamic_addr, DT_HASH);
    return table_addr && read_at(module, table_addr, &table, sizeof table) ? table.symbol_count : 0;
}

static void copy_symbols(struct image *image, const struct module *module, uint64_t dynamic_addr) {
    Elf64_Shdr names = {.sh_type = SHT_STRTAB,
                        .sh_addr = dynamic_address(module, dynamic_addr, DT_STRTAB),
                        .sh_size = dynamic_value(module, dynamic_addr, DT_STRSZ)};
    Elf64_Shdr symbols = {.sh_type = SHT_DYNSYM,
                          .sh_addr = dynamic_address(module, dynamic_addr, DT_SYMTAB),
                          .sh_size = count_symbols(module, dynamic_addr) * sizeof(Elf64_Sym),
                          .sh_link = (uint32_t)image->sections.count,
                          .sh_entsize = sizeof(Elf64_Sym)};
    if (copy_section(image, module, ".dynstr", names))
        copy_section(image, module, ".dynsym", symbols);
}

static void copy_sections(struct image *image, const struct module *module) {
    list_section(image, "", (Elf64_Shdr){.sh_type = SHT_NULL});
    for (size_t i = 0; i < module->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == PT_NOTE)
            copy_section(image, module, ".note",
                         (Elf64_Shdr){.sh_type = SHT_NOTE,
                                      .sh_addr = segment->p_vaddr,
                                      .sh_size = segment->p_filesz,
                                      .sh_addralign = segment->p_align});
        else if (segment->p_type == PT_GNU_EH_FRAME)
            copy_unwind_tables(image, module, segment->p_vaddr);
        else if (segment->p_type == PT_DYNAMIC)
            copy_symbols(image, module, segment->p_vaddr);
    }
}

// Adds the sections' names and headers, and fills in the ELF header.
static void finish(struct image *image, Elf64_Ehdr header) {
    list_section(image, ".shstrtab",
                 (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = image->bytes.count});
    array_last(&image->sections)->sh_size = image->section_names.count;
    bytes_append(&image->bytes, image->section_names.items, image->section_names.count);
    align(&image->bytes);
    header.e_phoff = 0;
    header.e_phnum = 0;
    header.e_shoff = image->bytes.count;
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = (uint16_t)image->sections.count;
    header.e_shstrndx = (uint16_t)(image->sections.count - 1);
    bytes_append(&image->bytes, image->sections.items, image->sections.count * sizeof(Elf64_Shdr));
    memcpy(image->bytes.items, &header, sizeof header);
}

int memory_image_copy(int memory_fd, uint64_t header_addr, uint64_t load_bias) {
    struct module module = {.memory_fd = memory_fd, .load_bias = load_bias};
    const Elf64_Ehdr *header = &module.header;
    if (!file_read_at(memory_fd, &module.header, sizeof *header, header_addr) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > MOST_SEGMENTS ||
        !file_read_at(memory_fd, module.segments, header->e_phnum * sizeof(Elf64_Phdr),
                      header_addr + header->e_phoff))
        return -1;
    CLEANUP(image_free) struct image image = {0};
    array_extend(&image.bytes, sizeof *header);
    copy_sections(&image, &module);
    finish(&image, *header);
    int fd = memfd_create("module", MFD_CLOEXEC);
    if (fd < 0 || file_write_all(fd, image.bytes.items, image.bytes.count))
        return fd;
    fd_cleanup(&fd);
    return -1;
}
