// symbol_file.h on Windows: the names that a module exports.
#include "symbols/symbol_file.h"

#include "symbols/demangle.h"
#include "symbols/windows_modules/pe_file.h"

struct symbol_file {
    struct pe_file image;
    struct demangler demangler;
    struct source_frame frame;
};

struct symbol_file *symbol_file_open_windows(int fd, const char *path, struct error *err) {
    struct symbol_file *file = memory_zeroed(1, sizeof *file);
    if (pe_file_read(&file->image, fd) && !file->image.has_dwarf && !file->image.has_symbol_table)
        return file;
    symbol_file_close(file);
    error_set(err, "memtrace.exe cannot read the debug information in %s", path);
    error_add_hint(err, "run `memtrace resolve` on Linux or in WSL");
    return NULL;
}

void symbol_file_close(struct symbol_file *file) {
    if (!file)
        return;
    pe_file_free(&file->image);
    demangler_free(&file->demangler);
    free(file);
}

bool symbol_file_has_lines(const struct symbol_file *file) {
    (void)file;
    return false;
}

uint64_t symbol_file_call_before(const struct symbol_file *file, uint64_t return_addr) {
    (void)file;
    return return_addr - 1;
}

struct symbol_answer symbol_file_lookup(struct symbol_file *file, uint64_t elf_addr) {
    const char *name = pe_file_export_at(&file->image, elf_addr);
    if (!name)
        return (struct symbol_answer){.function_start =
                                          pe_file_function_start(&file->image, elf_addr)};
    file->frame =
        (struct source_frame){.function = demangler_name(&file->demangler, name), .file = ""};
    return (struct symbol_answer){.frames = &file->frame, .frame_count = 1};
}

const char *symbol_file_missing_names(const struct symbol_file *file) {
    (void)file;
    return NULL;
}

const char *symbol_file_missing_inlines(const struct symbol_file *file) {
    (void)file;
    return NULL;
}
