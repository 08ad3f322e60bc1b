// symbol_file.h on Windows: the names in a PDB or in DWARF, or else those that a module exports.
#include "symbols/symbol_file.h"

#include "base/os/file.h"
#include "symbols/demangle.h"
#include "symbols/windows/dwarf_reader.h"
#include "symbols/windows/pdb_reader.h"
#include "symbols/windows_modules/pdb_file.h"
#include "symbols/windows_modules/pe_file.h"

struct symbol_file {
    struct pe_file image;
    struct demangler demangler;
    struct pdb_reader *pdb; // At least one of these two is NULL.
    struct dwarf_reader *dwarf;
    struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH];
};

static bool load(struct symbol_file *file, int fd, const char *path, const char *module_path,
                 struct error *err) {
    char id[PDB_ID_DIGITS + 1];
    if (pdb_file_read_id(fd, id)) {
        CLEANUP(fd_cleanup) int module_fd = module_path ? file_open_regular(module_path) : -1;
        if (module_fd >= 0)
            pe_file_read(&file->image, module_fd);
        file->pdb = pdb_reader_open(path, id, module_path, err);
        return file->pdb != NULL;
    }
    pe_file_read(&file->image, fd);
    // The search has spoken of a missing PDB, and the exports are enough for Wine's own DLLs.
    if (!(file->image.has_dwarf || file->image.has_symbol_table) || file->image.pdb_path ||
        strcasestr(path, ":\\windows\\"))
        return true;
    file->dwarf = dwarf_reader_open(path, &file->image, err);
    return file->dwarf != NULL;
}

struct symbol_file *symbol_file_open_windows(int fd, const char *path, const char *module_path,
                                             struct error *err) {
    struct symbol_file *file = memory_zeroed(1, sizeof *file);
    if (load(file, fd, path, module_path, err))
        return file;
    symbol_file_close(file);
    return NULL;
}

void symbol_file_close(struct symbol_file *file) {
    if (!file)
        return;
    pdb_reader_close(file->pdb);
    pe_file_free(&file->image);
    demangler_free(&file->demangler);
    free(file);
}

bool symbol_file_has_lines(const struct symbol_file *file) {
    return file->pdb || (file->dwarf && file->image.has_dwarf);
}

uint64_t symbol_file_call_before(const struct symbol_file *file, uint64_t return_addr) {
    (void)file;
    return return_addr - 1;
}

struct symbol_answer symbol_file_lookup(struct symbol_file *file, uint64_t elf_addr) {
    uint64_t function_start = pe_file_function_start(&file->image, elf_addr);
    size_t count = 0;
    if (file->pdb)
        count = pdb_reader_lookup(file->pdb, elf_addr, function_start, file->frames);
    else if (file->dwarf)
        count = dwarf_reader_lookup(file->dwarf, elf_addr, function_start, file->frames);
    const char *exported = count ? NULL : pe_file_export_at(&file->image, elf_addr);
    if (exported)
        file->frames[count++] = (struct source_frame){.function = exported, .file = ""};
    // mingw-w64's names are mangled as on Linux, and so are the public ones in a PDB from its
    // clang.
    for (size_t i = 0; i < count; i++)
        file->frames[i].function = demangler_name(&file->demangler, file->frames[i].function);
    return (struct symbol_answer){
        .frames = file->frames, .frame_count = count, .function_start = count ? 0 : function_start};
}

const char *symbol_file_missing_names(const struct symbol_file *file) {
    (void)file;
    return NULL;
}

const char *symbol_file_missing_inlines(const struct symbol_file *file) {
    (void)file;
    return NULL;
}
