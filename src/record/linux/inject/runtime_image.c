#include "record/linux/inject/runtime_image.h"

#include "record/linux/inject/tracee.h"
#include "symbols/elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

struct image {
    const struct runtime_image_request *request;
    struct elf_file *file;
    int64_t remote_fd;
    uint64_t start_addr;
    uint64_t size_bytes; // With a spare word at the end, for `environ`.
};

static uint64_t page_start(uint64_t address) {
    return address - address % PAGE_SIZE;
}

static uint64_t page_end(uint64_t address) {
    return page_start(address + PAGE_SIZE - 1);
}

// Sets errno when it fails.
static int64_t call(const struct image *image, struct tracee_call system_call) {
    int64_t result =
        tracee_call(image->request->tid, image->request->instruction_addr, system_call);
    errno = result < 0 ? (int)-result : 0;
    return result;
}

static bool write_word(const struct image *image, uint64_t offset, uint64_t value) {
    return tracee_write(image->request->tid, image->start_addr + offset, &value, sizeof value);
}

// Zeroed memory for all of it, which the parts of the file then replace.
static bool reserve(struct image *image) {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(image->file->elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            image->size_bytes = page_end(header.p_vaddr + header.p_memsz + sizeof(uint64_t));
    int64_t address =
        call(image, (struct tracee_call){.number = SYS_mmap,
                                         .arguments = {0, image->size_bytes, PROT_READ | PROT_WRITE,
                                                       MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX}});
    if (address < 0)
        return false;
    image->start_addr = (uint64_t)address;
    // The flags by which the runtime's other memory is known as ours.
    const uint64_t advice[] = {MADV_NOHUGEPAGE, MADV_DONTDUMP};
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        call(image,
             (struct tracee_call){.number = SYS_madvise,
                                  .arguments = {image->start_addr, image->size_bytes, advice[i]}});
    return true;
}

// The file's next bytes lie on the same page as the first variables that start as zeros.
static bool clear_rest_of_page(const struct image *image, uint64_t offset) {
    static const char zeros[PAGE_SIZE];
    size_t odd_bytes = offset % sizeof(uint64_t);
    if (odd_bytes) {
        offset -= odd_bytes;
        uint64_t word = tracee_read_word(image->request->tid, image->start_addr + offset);
        if (!write_word(image, offset, word & ((UINT64_C(1) << 8 * odd_bytes) - 1)))
            return false;
        offset += sizeof word;
    }
    return tracee_write(image->request->tid, image->start_addr + offset, zeros,
                        page_end(offset) - offset);
}

static bool map_segment(const struct image *image, const GElf_Phdr *header) {
    uint64_t start = page_start(header->p_vaddr), end = header->p_vaddr + header->p_filesz;
    uint64_t protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
                          (header->p_flags & PF_X ? PROT_EXEC : 0);
    struct tracee_call map = {.number = SYS_mmap,
                              .arguments = {image->start_addr + start, end - start, protection,
                                            MAP_PRIVATE | MAP_FIXED, (uint64_t)image->remote_fd,
                                            page_start(header->p_offset)}};
    return !header->p_filesz || (call(image, map) > 0 && (header->p_memsz == header->p_filesz ||
                                                          clear_rest_of_page(image, end)));
}

static bool map_file(struct image *image) {
    image->remote_fd =
        call(image, (struct tracee_call){
                        .number = SYS_openat,
                        .arguments = {(uint64_t)AT_FDCWD, image->request->path_addr, O_RDONLY}});
    if (image->remote_fd < 0)
        return false;
    bool is_mapped = reserve(image);
    GElf_Phdr header;
    for (int i = 0; is_mapped && gelf_getphdr(image->file->elf, i, &header); i++)
        is_mapped = header.p_type != PT_LOAD || map_segment(image, &header);
    int cause = errno;
    call(image,
         (struct tracee_call){.number = SYS_close, .arguments = {(uint64_t)image->remote_fd}});
    errno = cause;
    return is_mapped;
}

static uint64_t bind_environ(const struct image *image) {
    if (image->request->environ_addr)
        return image->request->environ_addr;
    uint64_t spare_offset = image->size_bytes - sizeof(uint64_t);
    write_word(image, spare_offset, image->request->first_environment_addr);
    return image->start_addr + spare_offset;
}

// Its other imports are weak, and stay 0.
static uint64_t symbol_addr(const struct image *image, size_t index) {
    Elf_Scn *table = elf_file_section_of_type(image->file, SHT_DYNSYM);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol))
        return 0;
    if (symbol.st_shndx != SHN_UNDEF)
        return image->start_addr + symbol.st_value;
    const char *name = elf_strptr(image->file->elf, header.sh_link, symbol.st_name);
    return name && strcmp(name, "environ") == 0 ? bind_environ(image) : 0;
}

static bool apply_relocation(const struct image *image, const GElf_Rela *relocation) {
    uint64_t addend = (uint64_t)relocation->r_addend;
    switch (GELF_R_TYPE(relocation->r_info)) {
    case R_X86_64_RELATIVE:
        return write_word(image, relocation->r_offset, image->start_addr + addend);
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
        return write_word(image, relocation->r_offset,
                          symbol_addr(image, GELF_R_SYM(relocation->r_info)) + addend);
    default:
        errno = ENOEXEC;
        return false;
    }
}

static bool relocate(const struct image *image) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(table, i, &relocation); i++)
            if (!apply_relocation(image, &relocation))
                return false;
    }
    return true;
}

bool runtime_image_load(const struct runtime_image_request *request, uint64_t *entry_addr,
                        struct error *err) {
    CLEANUP(elf_file_cleanup) struct elf_file *file = elf_file_open(request->path, err);
    if (!file)
        return false;
    struct image image = {.request = request, .file = file};
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || !map_file(&image) || !relocate(&image))
        return error_from_errno(err, "it cannot load %s", request->path);
    *entry_addr = image.start_addr + header.e_entry;
    return true;
}
