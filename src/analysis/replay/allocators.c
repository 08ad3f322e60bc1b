#include "analysis/replay/allocators.h"

#include "analysis/names/pattern.h"
#include "base/path.h"
#include "base/text/suggest.h"

#include <string.h>

enum { GLIBC, GLIBC_1_ARENA, GLIBC_2_ARENAS, GLIBC_4_ARENAS, GLIBC_LOW_TRIM, GLIBC_LOW_MMAP };
enum { JEMALLOC = GLIBC_LOW_MMAP + 1, TCMALLOC, MIMALLOC };

// glibc raises both thresholds as the program frees large blocks, unless either has been set.
const struct allocator KNOWN_ALLOCATORS[KNOWN_ALLOCATOR_COUNT] = {
    [GLIBC] = {.name = "glibc"},
    [GLIBC_1_ARENA] = {.name = "glibc-1-arena", .setting = "MALLOC_ARENA_MAX=1"},
    [GLIBC_2_ARENAS] = {.name = "glibc-2-arenas",
                        .setting = "MALLOC_ARENA_MAX=2",
                        .least_threads = 3},
    [GLIBC_4_ARENAS] = {.name = "glibc-4-arenas",
                        .setting = "MALLOC_ARENA_MAX=4",
                        .least_threads = 5},
    [GLIBC_LOW_TRIM] = {.name = "glibc-low-trim", .setting = "MALLOC_TRIM_THRESHOLD_=131072"},
    [GLIBC_LOW_MMAP] = {.name = "glibc-low-mmap", .setting = "MALLOC_MMAP_THRESHOLD_=32768"},
    [JEMALLOC] = {.name = "jemalloc", .sonames = {"libjemalloc.so.2"}},
    [TCMALLOC] = {.name = "tcmalloc", .sonames = {"libtcmalloc_minimal.so.4", "libtcmalloc.so.4"}},
    [MIMALLOC] = {.name = "mimalloc", .sonames = {"libmimalloc.so.3", "libmimalloc.so.2"}},
};

bool allocator_parse(const char *text, struct allocator *allocator, struct error *err) {
    if (strchr(text, '/')) {
        *allocator = (struct allocator){.name = text, .path = text};
        return true;
    }
    struct suggestions suggestions = {.wanted = text};
    for (size_t i = 0; i < KNOWN_ALLOCATOR_COUNT; i++) {
        if (names_have_same_letters(text, KNOWN_ALLOCATORS[i].name)) {
            *allocator = KNOWN_ALLOCATORS[i];
            return true;
        }
        suggestions_consider(&suggestions, KNOWN_ALLOCATORS[i].name);
    }
    error_usage(err, "there is no allocator called \"%s\"", text);
    return error_add_hint(err,
                          "%s`memtrace replay --help` lists them, and a library's path needs a "
                          "slash, as in ./libmy.so",
                          suggestions_text(&suggestions));
}

// Modules are in the order of their loading, in which the first malloc also wins.
const struct allocator *allocator_recorded(const struct catalog *catalog, bool has_one_arena) {
    array_each (module, &catalog->modules) {
        const char *name = path_base_name(catalog_text(catalog, module->path));
        if (pattern_matches("libjemalloc*", name))
            return &KNOWN_ALLOCATORS[JEMALLOC];
        if (pattern_matches("libtcmalloc*", name))
            return &KNOWN_ALLOCATORS[TCMALLOC];
        if (pattern_matches("libmimalloc*", name))
            return &KNOWN_ALLOCATORS[MIMALLOC];
        if (pattern_matches("libc.so.6", name) || pattern_matches("libc-2.*.so", name))
            return &KNOWN_ALLOCATORS[has_one_arena ? GLIBC_1_ARENA : GLIBC];
    }
    return NULL;
}
