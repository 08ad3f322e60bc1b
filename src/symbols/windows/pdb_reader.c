#include "symbols/windows/pdb_reader.h"

#include "base/containers/string_table.h"
#include "base/os/windows/win32.h"
#include "symbols/windows_modules/pe_file.h"

#include <dbghelp.h>

enum { MOST_NAME_CHARACTERS = 4096, SYMBOL_TAG_FUNCTION = 5 };

// Where each reader takes its module to be. Nothing is mapped there.
static const DWORD64 BASE = UINT64_C(1) << 32;
static const DWORD MOST_IMAGE_BYTES = 0x7fff0000;

struct pdb_reader {
    HANDLE session; // DbgHelp takes any value that is unique for a process's handle.
    struct strings texts;
};

// DbgHelp takes one thread at a time, whatever the session.
static SRWLOCK lock = SRWLOCK_INIT;

// Of Windows 8. The import library of mingw-w64 10 lacks them.
static struct {
    DWORD(WINAPI *count)(HANDLE, DWORD64);
    BOOL(WINAPI *find)(HANDLE, DWORD64, DWORD, DWORD64, DWORD64, DWORD *, DWORD *);
    BOOL(WINAPI *symbol)(HANDLE, DWORD64, ULONG, DWORD64 *, SYMBOL_INFOW *);
    BOOL(WINAPI *line)(HANDLE, DWORD64, ULONG, DWORD64, DWORD *, IMAGEHLP_LINEW64 *);
} inlining;

static bool find_function(void *pointer, const char *name) {
    FARPROC function = GetProcAddress(GetModuleHandleW(L"dbghelp.dll"), name);
    memcpy(pointer, &function, sizeof function);
    return function != NULL;
}

static bool start_session(struct pdb_reader *reader, const wchar_t *directory) {
    // The PDB has been found already, so DbgHelp is to look nowhere else and to ask nobody.
    SymSetOptions(SYMOPT_LOAD_LINES | SYMOPT_UNDNAME | SYMOPT_EXACT_SYMBOLS | SYMOPT_IGNORE_CVREC |
                  SYMOPT_IGNORE_NT_SYMPATH | SYMOPT_FAIL_CRITICAL_ERRORS | SYMOPT_NO_PROMPTS);
    if (!find_function(&inlining.count, "SymAddrIncludeInlineTrace") ||
        !find_function(&inlining.find, "SymQueryInlineTrace") ||
        !find_function(&inlining.symbol, "SymFromInlineContextW") ||
        !find_function(&inlining.line, "SymGetLineFromInlineContextW") ||
        !SymInitializeW(reader, directory, FALSE))
        return false;
    reader->session = reader;
    return true;
}

// With the prefix only where its length needs that.
static wchar_t *path_for_dbghelp(const char *path) {
    wchar_t *full = win32_path(path);
    if (wcslen(full) >= MAX_PATH)
        return full;
    CLEANUP(memory_cleanup) char *plain = win32_plain_path(full);
    free(full);
    for (char *slash = plain; (slash = strchr(slash, '/'));)
        *slash = '\\';
    return win32_wide(plain);
}

// Keeps it only if that has brought in the very PDB.
static bool load(struct pdb_reader *reader, const char *path, DWORD image_bytes, const char *id) {
    CLEANUP(memory_cleanup) wchar_t *wide = path_for_dbghelp(path);
    if (!SymLoadModuleExW(reader->session, NULL, wide, NULL, BASE, image_bytes, NULL, 0))
        return false;
    IMAGEHLP_MODULEW64 about = {.SizeOfStruct = sizeof about};
    char loaded_id[PDB_ID_DIGITS + 1] = "";
    if (SymGetModuleInfoW64(reader->session, BASE, &about) && about.SymType == SymPdb &&
        !about.PdbUnmatched)
        pdb_id_format(loaded_id,
                      (struct cursor){.position = (const uint8_t *)&about.PdbSig70,
                                      .left = sizeof about.PdbSig70},
                      about.PdbAge);
    // A PDB has two ages, and the search has checked the one that counts.
    if (strncmp(loaded_id, id, 2 * sizeof about.PdbSig70) == 0)
        return true;
    SymUnloadModule64(reader->session, BASE);
    return false;
}

struct pdb_reader *pdb_reader_open(const char *path, const char *id, const char *module_path,
                                   struct error *err) {
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(path);
    CLEANUP(memory_cleanup) wchar_t *directory = path_for_dbghelp(dirname(copy));
    struct pdb_reader *reader = memory_zeroed(1, sizeof *reader);
    AcquireSRWLockExclusive(&lock);
    // Microsoft's DbgHelp takes a PDB by itself too, and Wine 8's only through its module.
    bool is_loaded =
        start_session(reader, directory) && ((module_path && load(reader, module_path, 0, id)) ||
                                             load(reader, path, MOST_IMAGE_BYTES, id));
    ReleaseSRWLockExclusive(&lock);
    if (is_loaded)
        return reader;
    pdb_reader_close(reader);
    error_set(err, "this system's dbghelp.dll cannot read %s", path);
    error_add_hint(err, "put the module beside it, or a newer dbghelp.dll beside memtrace.exe");
    return NULL;
}

void pdb_reader_close(struct pdb_reader *reader) {
    if (!reader)
        return;
    AcquireSRWLockExclusive(&lock);
    if (reader->session)
        SymCleanup(reader->session);
    ReleaseSRWLockExclusive(&lock);
    strings_free(&reader->texts);
    free(reader);
}

static const char *keep(struct pdb_reader *reader, const wchar_t *text) {
    CLEANUP(memory_cleanup) char *narrow = win32_narrow(text);
    return strings_get(&reader->texts, strings_add(&reader->texts, narrow));
}

union named_symbol {
    SYMBOL_INFOW about;
    char room[sizeof(SYMBOL_INFOW) + MOST_NAME_CHARACTERS * sizeof(wchar_t)];
};

static SYMBOL_INFOW *clear(union named_symbol *symbol) {
    memset(symbol, 0, sizeof *symbol);
    symbol->about.SizeOfStruct = sizeof symbol->about;
    symbol->about.MaxNameLen = MOST_NAME_CHARACTERS;
    return &symbol->about;
}

static struct source_frame make_frame(struct pdb_reader *reader, const SYMBOL_INFOW *symbol,
                                      const IMAGEHLP_LINEW64 *line) {
    return (struct source_frame){.function = keep(reader, symbol->Name),
                                 .file = line ? keep(reader, line->FileName) : "",
                                 .line = line ? line->LineNumber : 0};
}

static size_t look_up_inlined(struct pdb_reader *reader, DWORD64 address,
                              struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH]) {
    HANDLE session = reader->session;
    DWORD depth = inlining.count(session, address), context, index;
    if (!depth || !inlining.find(session, address, 0, address, address, &context, &index))
        return 0;
    size_t count = 0;
    // The last place is the real function's.
    for (; count < min_u64(depth, SYMBOL_MAX_INLINE_DEPTH - 1); count++, context++) {
        union named_symbol symbol;
        IMAGEHLP_LINEW64 line = {.SizeOfStruct = sizeof line};
        if (!inlining.symbol(session, address, context, &(DWORD64){0}, clear(&symbol)))
            break;
        bool has_line = inlining.line(session, address, context, BASE, &(DWORD){0}, &line);
        frames[count] = make_frame(reader, &symbol.about, has_line ? &line : NULL);
    }
    return count;
}

// DbgHelp gives the nearest name before the address, which in a PDB that has only public names may
// be another function's.
static bool covers(const SYMBOL_INFOW *symbol, DWORD64 displacement, uint64_t function_start) {
    if (function_start && symbol->Tag != SYMBOL_TAG_FUNCTION)
        return symbol->Address == BASE + function_start;
    return displacement < symbol->Size;
}

size_t pdb_reader_lookup(struct pdb_reader *reader, uint64_t offset, uint64_t function_start,
                         struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH]) {
    DWORD64 address = BASE + offset, displacement = 0;
    union named_symbol symbol;
    size_t count = 0;
    AcquireSRWLockExclusive(&lock);
    if (SymFromAddrW(reader->session, address, &displacement, clear(&symbol))) {
        // Only code that the PDB describes has a line, also where that lies apart from its
        // function.
        IMAGEHLP_LINEW64 line = {.SizeOfStruct = sizeof line};
        bool has_line = SymGetLineFromAddrW64(reader->session, address, &(DWORD){0}, &line);
        if (has_line || covers(&symbol.about, displacement, function_start)) {
            struct source_frame real = make_frame(reader, &symbol.about, has_line ? &line : NULL);
            count = look_up_inlined(reader, address, frames);
            frames[count++] = real;
        }
    }
    ReleaseSRWLockExclusive(&lock);
    return count;
}
