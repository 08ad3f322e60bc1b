#include "symbols/search/windows_search.h"

#include "base/os/file.h"
#include "symbols/search/symbol_path.h"
#include "symbols/search/windows_paths.h"
#include "symbols/windows_modules/pdb_file.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

enum { GUID_DIGITS = 32, NUMBER_DIGITS = 8 };

struct search {
    const struct symbol_places *places;
    struct wanted_module wanted;
    char *module_path, *pdb_path;
    struct pe_file module;
    char *other_build; // The last file that had the name, and not the id.
};

static void search_free(struct search *search) {
    pe_file_free(&search->module);
    free(search->module_path);
    free(search->pdb_path);
    free(search->other_build);
}

static const char *build_id_of(const struct search *search) {
    return *search->wanted.build_id ? search->wanted.build_id : search->module.build_id;
}

static void replace_path(char **kept, char *path) {
    free(*kept);
    *kept = path;
}

// These two take over the path, which may be NULL, and return whether the search is over.
typedef bool attempt(struct search *search, char *path);

static bool try_module(struct search *search, char *path) {
    CLEANUP(memory_cleanup) char *owned = path;
    CLEANUP(fd_cleanup) int fd = path ? file_open_regular(path) : -1;
    CLEANUP(pe_file_free) struct pe_file file = {0};
    if (fd < 0 || !pe_file_read(&file, fd))
        return false;
    if (*build_id_of(search) && !pe_build_ids_match(file.build_id, build_id_of(search))) {
        replace_path(&search->other_build, TAKE(owned));
    } else if (!search->module_path || file.has_dwarf) {
        pe_file_free(&search->module);
        search->module = file;
        file = (struct pe_file){0};
        replace_path(&search->module_path, TAKE(owned));
    }
    return search->module.has_dwarf || search->module.pdb_path;
}

static bool try_pdb(struct search *search, char *path) {
    CLEANUP(memory_cleanup) char *owned = path;
    CLEANUP(fd_cleanup) int fd = path ? file_open_regular(path) : -1;
    char id[PDB_ID_DIGITS + 1];
    if (fd >= 0 && pdb_file_read_id(fd, id)) {
        bool is_wanted = strncmp(id, build_id_of(search), PDB_ID_DIGITS) == 0;
        replace_path(is_wanted ? &search->pdb_path : &search->other_build, TAKE(owned));
    }
    return search->pdb_path != NULL;
}

// Frees `path`.
static char *find(char *path) {
    CLEANUP(memory_cleanup) char *owned = path;
    return windows_path_find(owned);
}

// A symbol store's folder is named by the first digits of an id, and then a number without its
// zeros.
static char *store_key(const char *digits, int fixed_digits) {
    const char *number = digits + fixed_digits;
    int zeros = (int)min_u64(strspn(number, "0"), NUMBER_DIGITS - 1);
    return memory_format("%.*s%.*s", fixed_digits, digits, NUMBER_DIGITS - zeros, number + zeros);
}

// A place is the file itself, its directory, or a symbol store with one tier or two.
static bool try_places(struct search *search, attempt *try, const char *name, const char *key) {
    for (const char *const *place = search->places->module_places; place && *place; place++)
        if ((strcasecmp(path_base_name(*place), name) == 0 &&
             try(search, memory_copy_text(*place))) ||
            try(search, find(memory_format("%s/%s", *place, name))) ||
            (key &&
             (try(search, find(memory_format("%s/%s/%s/%s", *place, name, key, name))) ||
              try(search, find(memory_format("%s/%.2s/%s/%s/%s", *place, name, name, key, name))))))
            return true;
    return false;
}

// These come last, since they may ask a server.
static void try_chains(struct search *search, attempt *try, const char *name, const char *key) {
    for (const char *const *place = search->places->module_places; key && place && *place; place++)
        if (symbol_path_is_chain(*place) && try(search, symbol_chain_find(*place, name, key)))
            return;
}

static void find_module(struct search *search) {
    const char *id = search->wanted.build_id;
    const char *stamp = strlen(id) == PE_BUILD_ID_BYTES - 1 ? id + PDB_ID_DIGITS : id;
    CLEANUP(memory_cleanup)
    char *key = strlen(stamp) >= PE_STAMP_DIGITS ? store_key(stamp, NUMBER_DIGITS) : NULL;
    if (!try_places(search, try_module, path_last_element(search->wanted.path), key))
        try_module(search, windows_path_locate(search->places, search->wanted.platform,
                                               search->wanted.path));
    if (!search->module_path)
        try_chains(search, try_module, path_last_element(search->wanted.path), key);
}

// Without the module, nothing tells the PDB's name.
static void try_every_pdb(struct search *search, const char *place, const char *key) {
    DIR *directory = try_pdb(search, memory_copy_text(place)) ? NULL : opendir(place);
    for (const struct dirent *entry;
         directory && !search->pdb_path && (entry = readdir(directory));) {
        const char *name = entry->d_name, *dot = strrchr(name, '.');
        if (dot && strcasecmp(dot, ".pdb") == 0 &&
            !try_pdb(search, memory_format("%s/%s", place, name)))
            try_pdb(search, find(memory_format("%s/%s/%s/%s", place, name, key, name)));
    }
    if (directory)
        closedir(directory);
}

static char *beside(const char *path, const char *name) {
    return memory_format("%.*s%s", (int)(path_last_element(path) - path), path, name);
}

static bool is_of_windows_itself(const char *path) {
    return strcasestr(path, ":\\windows\\") != NULL;
}

static void find_pdb(struct search *search, const char *name) {
    const struct symbol_places *places = search->places;
    const char *platform = search->wanted.platform, *linked = search->module.pdb_path;
    CLEANUP(memory_cleanup) char *key = store_key(build_id_of(search), GUID_DIGITS);
    CLEANUP(memory_cleanup) char *where_it_ran = beside(search->wanted.path, name);
    if (try_places(search, try_pdb, name, key) ||
        (search->module_path && try_pdb(search, find(beside(search->module_path, name)))) ||
        try_pdb(search, windows_path_locate(places, platform, where_it_ran)) ||
        (linked && try_pdb(search, windows_path_locate(places, platform, linked))))
        return;
    try_chains(search, try_pdb, name, key);
    if (search->pdb_path || is_of_windows_itself(search->wanted.path))
        return;
    char *namesake = TAKE(search->other_build);
    for (const char *const *place = places->module_places; place && *place && !search->pdb_path;
         place++)
        try_every_pdb(search, *place, key);
    free(search->other_build);
    search->other_build = namesake;
}

static void explain(const struct search *search, const char *pdb_name, struct error *err) {
    if (search->other_build)
        error_set(err, "%s is of another build", search->other_build);
    else if (search->module_path)
        error_set(err, "%s was not found", pdb_name);
    else
        error_set(err, "%s was not found%s", search->wanted.path,
                  *search->wanted.build_id ? ", nor a PDB of it" : "");
    error_add_hint(
        err, "`memtrace resolve TRACE --symbol-path DIR` looks in a folder or a symbol store");
}

char *windows_search(const struct symbol_places *places, struct wanted_module wanted,
                     char **module_path, struct error *err) {
    CLEANUP(search_free) struct search search = {.places = places, .wanted = wanted};
    find_module(&search);
    const char *name = path_last_element(wanted.path), *dot = strrchr(name, '.'),
               *linked = search.module.pdb_path;
    CLEANUP(memory_cleanup)
    char *pdb_name =
        linked ? memory_copy_text(path_last_element(linked))
               : memory_format("%.*s.pdb", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
    // Beside a PDB, a module's DWARF is only that of the C runtime that was linked in.
    bool lacks_names = !search.module_path || linked;
    if (lacks_names && strlen(build_id_of(&search)) == PE_BUILD_ID_BYTES - 1)
        find_pdb(&search, pdb_name);
    if (lacks_names && !search.pdb_path && !is_of_windows_itself(wanted.path))
        explain(&search, pdb_name, err);
    if (search.pdb_path)
        *module_path = TAKE(search.module_path);
    return search.pdb_path ? TAKE(search.pdb_path) : TAKE(search.module_path);
}
