#include "symbols/demangle.h"

#include "symbols/newer_mangling.h"

#include <demangle.h>
#include <setjmp.h>
#include <string.h>

enum {
    // Back-references let a short symbol stand for a name of any length.
    MAX_NAME_BYTES = 4 << 20,
    STACK_RESERVE_BYTES = 2 << 20,
    // libiberty's tables take 72, and the rest covers one level of recursion.
    STACK_BYTES_PER_CHARACTER = 256,
    STACK_BYTES_PER_TEMPLATE_AND_REFERENCE = 64,
};

bool symbol_is_mangled(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static bool is_clone_suffix(const char *text, size_t length) {
    static const char *const words[] = {
        "cold",       "part", "isra",   "constprop",   "lto_priv",
        "localalias", "llvm", "__uniq", "specialized", "__part",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == length && memcmp(words[i], text, length) == 0)
            return true;
    return length > 0 && strspn(text, "0123456789") >= length;
}

size_t symbol_stem_length(const char *symbol) {
    size_t length = (size_t)(strchrnul(symbol, '@') - symbol);
    for (const char *dot; (dot = memrchr(symbol, '.', length)) && dot != symbol;) {
        size_t before = (size_t)(dot - symbol);
        if (!is_clone_suffix(dot + 1, length - before - 1))
            break;
        length = before;
    }
    return length;
}

// An upper bound. libiberty's printer also reserves a slot for each pair of a template (`I`) and a
// reference to a template parameter (`R` or `O`, then `T` or a substitution).
static bool fits_on_stack(const char *symbol, size_t length) {
    uint64_t available = DEMANGLE_STACK_BYTES - STACK_RESERVE_BYTES;
    if (length > available / STACK_BYTES_PER_CHARACTER)
        return false;
    uint64_t templates = 0, references = 0;
    for (const char *at = symbol; *at; at++) {
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    return templates * references * STACK_BYTES_PER_TEMPLATE_AND_REFERENCE <=
           available - length * STACK_BYTES_PER_CHARACTER;
}

struct printer {
    struct demangler *demangler;
    jmp_buf too_long;
};

static void print(const char *text, size_t length, void *context) {
    struct printer *printer = context;
    __auto_type output = &printer->demangler->output;
    // The callback has no other way to stop the demangler.
    if (output->count + length > MAX_NAME_BYTES)
        longjmp(printer->too_long, 1);
    array_reserve(output, output->count + length + 1);
    if (length)
        memcpy(output->items + output->count, text, length);
    output->count += length;
}

enum outcome { DEMANGLED, NOT_UNDERSTOOD, TOO_LONG };

static enum outcome demangle_to_output(struct demangler *demangler, const char *symbol,
                                       bool has_parameters) {
    struct printer printer;
    printer.demangler = demangler;
    if (setjmp(printer.too_long))
        return TOO_LONG;
    // Rust goes first: its legacy names are also valid C++, with the hash as their last part.
    demangler->output.count = 0;
    if (!rust_demangle_callback(symbol, 0, print, &printer)) {
        // Under its own limit, libiberty refuses every C++ symbol longer than 1,024 bytes.
        int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (has_parameters ? DMGL_PARAMS : 0);
        demangler->output.count = 0;
        if (!cplus_demangle_v3_callback(symbol, options, print, &printer))
            return NOT_UNDERSTOOD;
    }
    return demangler->output.count ? DEMANGLED : NOT_UNDERSTOOD;
}

static char *copy_bytes(const char *text, size_t length) {
    char *copy = memory_resize(NULL, length + 1, 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

static char *copy_output(const struct demangler *demangler) {
    return copy_bytes(demangler->output.items, demangler->output.count);
}

static char *demangle_or_null(void *demangler, const char *symbol, bool has_parameters) {
    bool is_demangled = demangle_to_output(demangler, symbol, has_parameters) == DEMANGLED;
    return is_demangled ? copy_output(demangler) : NULL;
}

static char *readable_name(struct demangler *demangler, const char *symbol) {
    size_t length = symbol_stem_length(symbol);
    CLEANUP(memory_cleanup) char *stem = copy_bytes(symbol, length);
    if (!symbol_is_mangled(stem) || !fits_on_stack(stem, length))
        return TAKE(stem);
    enum outcome outcome = demangle_to_output(demangler, stem, true);
    if (outcome == DEMANGLED)
        return copy_output(demangler);
    struct older_demangler older = {.demangle = demangle_or_null, .context = demangler};
    char *name = outcome == NOT_UNDERSTOOD ? newer_mangling_demangle(&older, stem) : NULL;
    return name ? name : TAKE(stem);
}

const char *demangler_name(struct demangler *demangler, const char *symbol) {
    if (!symbol_is_mangled(symbol) && !strpbrk(symbol, ".@"))
        return symbol;
    uint32_t id = map_get(&demangler->by_symbol, (uintptr_t)symbol);
    if (!id) {
        array_push(&demangler->names, readable_name(demangler, symbol));
        id = (uint32_t)demangler->names.count;
        map_put(&demangler->by_symbol, (uintptr_t)symbol, id);
    }
    return demangler->names.items[id - 1];
}

bool demangler_can_read(struct demangler *demangler, const char *symbol) {
    return !symbol_is_mangled(demangler_name(demangler, symbol));
}

void demangler_free(struct demangler *demangler) {
    array_each (name, &demangler->names)
        free(*name);
    array_free(&demangler->names);
    array_free(&demangler->output);
    map_free(&demangler->by_symbol);
}
