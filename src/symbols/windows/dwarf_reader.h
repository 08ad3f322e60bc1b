// Names the addresses of one module from the DWARF and the symbol table that mingw-w64 puts into
// it, through libbacktrace. DbgHelp reads neither.
#pragma once

#include "base/error.h"
#include "symbols/source_frame.h"
#include "symbols/windows_modules/pe_file.h"

struct dwarf_reader;

// libbacktrace frees nothing, so a reader lasts as long as the process, and all who open the same
// build share it. Any thread may use it.
struct dwarf_reader *dwarf_reader_open(const char *path, const struct pe_file *image,
                                       struct error *err);

// The innermost frame comes first. The texts last, and the names are mangled. `function_start` is
// that of the function around the offset, by the module's unwind data, or 0.
size_t dwarf_reader_lookup(struct dwarf_reader *reader, uint64_t offset, uint64_t function_start,
                           struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH]);
