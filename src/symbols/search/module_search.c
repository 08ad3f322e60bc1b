#include "symbols/search/module_search.h"

#include "base/containers/array.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "symbols/search/debuginfod.h"
#include "symbols/search/mapped_module.h"
#include "symbols/search/windows_search.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct module_symbols *open_list;

enum { MOST_RETAINED = 64 };

struct retained {
    char *build_id;
    struct module_symbols *symbols;
};

// What whole searches have found, oldest first. Under the list's mutex.
static ARRAY(struct retained) retained;
static bool is_retaining;

struct search {
    const struct symbol_places *places;
    struct wanted_module wanted;
    struct module_symbols *found;
    struct error *err;
    bool has_cause; // A file that is there but will not do says more than one that is not.
};

// The same file gives the same names, unless a debug file arrives while it is in use.
static struct module_symbols *share(int fd, const char *build_id) {
    struct stat status = {0};
    if (fd >= 0)
        fstat(fd, &status);
    CLEANUP(memory_cleanup)
    char *key = memory_format("%s %ju %ju %jd.%ld", build_id, (uintmax_t)status.st_dev,
                              (uintmax_t)status.st_ino, (intmax_t)status.st_ctim.tv_sec,
                              status.st_ctim.tv_nsec);
    pthread_mutex_lock(&list_mutex);
    struct module_symbols *symbols = open_list;
    while (symbols && strcmp(symbols->key, key) != 0)
        symbols = symbols->next;
    if (!symbols) {
        symbols = memory_zeroed(1, sizeof *symbols);
        *symbols = (struct module_symbols){
            .mutex = PTHREAD_MUTEX_INITIALIZER, .file = NULL, .next = open_list, .key = TAKE(key)};
        open_list = symbols;
    }
    symbols->users++;
    pthread_mutex_unlock(&list_mutex);
    return symbols;
}

void module_symbols_close(struct module_symbols *symbols) {
    if (!symbols)
        return;
    pthread_mutex_lock(&list_mutex);
    bool is_unused = --symbols->users == 0;
    struct module_symbols **place = &open_list;
    while (*place != symbols)
        place = &(*place)->next;
    if (is_unused)
        *place = symbols->next;
    pthread_mutex_unlock(&list_mutex);
    if (!is_unused)
        return;
    symbol_file_close(symbols->file);
    free(symbols->key);
    free(symbols);
}

// Returns whether its file has lines too, which ends the search.
static bool try_file(struct search *search, int fd, const char *path) {
    struct module_symbols *symbols = share(fd, search->wanted.build_id);
    struct symbol_request request = {.fd = fd,
                                     .path = path,
                                     .build_id = search->wanted.build_id,
                                     .debug_directories = search->places->debug_directories};
    struct error err;
    pthread_mutex_lock(&symbols->mutex);
    if (!symbols->file)
        symbols->file = symbol_file_open(&request, &err);
    bool is_open = symbols->file != NULL;
    bool has_lines = is_open && symbol_file_has_lines(symbols->file);
    pthread_mutex_unlock(&symbols->mutex);
    if (!is_open && !search->has_cause) {
        *search->err = err;
        search->has_cause = fd >= 0;
    }
    if (has_lines || (is_open && !search->found)) {
        module_symbols_close(search->found);
        search->found = symbols;
    } else {
        module_symbols_close(symbols);
    }
    return has_lines;
}

// Frees `path`.
static bool try_path(struct search *search, char *path) {
    CLEANUP(memory_cleanup) char *owned = path;
    CLEANUP(fd_cleanup) int fd = file_open_regular(owned);
    return fd >= 0 && try_file(search, fd, owned);
}

// A copy that the user points to may have more names than the file that ran, so it comes first.
static bool try_copies(struct search *search) {
    const struct symbol_places *places = search->places;
    const char *name = path_last_element(search->wanted.path);
    for (const char *const *place = places->module_places; place && *place; place++)
        if (try_path(search, memory_format("%s/%s", *place, name)) ||
            (strcmp(path_base_name(*place), name) == 0 &&
             try_path(search, memory_copy_text(*place))))
            return true;
    CLEANUP(memory_cleanup)
    char *path = symbol_places_remap(places, search->wanted.platform, search->wanted.path);
    return (strcmp(path, search->wanted.path) != 0 && try_path(search, memory_copy_text(path))) ||
           (places->sysroot && try_path(search, memory_format("%s/%s", places->sysroot, path)));
}

static struct module_symbols *open_windows(const struct symbol_places *places,
                                           struct wanted_module wanted, struct error *err) {
    CLEANUP(memory_cleanup) char *module_path = NULL;
    CLEANUP(memory_cleanup) char *path = windows_search(places, wanted, &module_path, err);
    CLEANUP(fd_cleanup) int fd = path ? file_open_regular(path) : -1;
    if (fd < 0)
        return NULL;
    struct module_symbols *symbols = share(fd, wanted.build_id);
    pthread_mutex_lock(&symbols->mutex);
    if (!symbols->file)
        symbols->file = symbol_file_open_windows(fd, path, module_path, err);
    bool is_open = symbols->file != NULL;
    pthread_mutex_unlock(&symbols->mutex);
    if (is_open)
        return symbols;
    module_symbols_close(symbols);
    return NULL;
}

static bool can_open_later(const char *path) {
    return path[0] == '/' && !path_is_of_process(path);
}

static struct module_symbols *search_for(const struct symbol_places *places,
                                         struct wanted_module wanted, struct error *err) {
    if (platform_is_windows(wanted.platform))
        return open_windows(places, wanted, err);
    struct search search = {.places = places, .wanted = wanted, .found = NULL, .err = err};
    if (try_copies(&search))
        return search.found;
    CLEANUP(fd_cleanup)
    int own_fd = wanted.fd < 0 && can_open_later(wanted.path) ? file_open_regular(wanted.path) : -1;
    // With no build id, nothing says that the file at its own path is the same as a copy.
    if ((search.found && !*wanted.build_id) ||
        try_file(&search, wanted.fd >= 0 ? wanted.fd : own_fd, wanted.path))
        return search.found;
    CLEANUP(fd_cleanup)
    int fetched = places->uses_debuginfod ? debuginfod_fetch(wanted.build_id) : -1;
    if (fetched >= 0)
        try_file(&search, fetched, wanted.path);
    else if (places->uses_debuginfod && !search.has_cause)
        debuginfod_is_down(err);
    return search.found;
}

static struct module_symbols *find_retained(const char *build_id) {
    struct module_symbols *found = NULL;
    pthread_mutex_lock(&list_mutex);
    for (size_t i = 0; i < retained.count; i++) {
        struct retained entry = retained.items[i];
        if (strcmp(entry.build_id, build_id) != 0)
            continue;
        found = entry.symbols;
        found->users++;
        memmove(retained.items + i, retained.items + i + 1,
                (retained.count - i - 1) * sizeof entry);
        *array_last(&retained) = entry;
        break;
    }
    pthread_mutex_unlock(&list_mutex);
    return found;
}

static void keep_at_most(size_t count) {
    for (;;) {
        struct retained oldest = {0};
        pthread_mutex_lock(&list_mutex);
        if (retained.count > count) {
            oldest = retained.items[0];
            array_drop_first(&retained, 1);
        }
        pthread_mutex_unlock(&list_mutex);
        if (!oldest.symbols)
            return;
        module_symbols_close(oldest.symbols);
        free(oldest.build_id);
    }
}

struct module_symbols *module_symbols_open(const struct symbol_places *places,
                                           struct wanted_module wanted, struct error *err) {
    struct module_symbols *symbols = find_retained(wanted.build_id);
    if (symbols)
        return symbols;
    symbols = search_for(places, wanted, err);
    if (!symbols || !*wanted.build_id)
        return symbols;
    pthread_mutex_lock(&list_mutex);
    if (is_retaining) {
        symbols->users++;
        array_push(&retained, (struct retained){.build_id = memory_copy_text(wanted.build_id),
                                                .symbols = symbols});
    }
    pthread_mutex_unlock(&list_mutex);
    keep_at_most(MOST_RETAINED);
    return symbols;
}

void module_symbols_retain(bool retains) {
    is_retaining = retains;
    if (retains)
        return;
    keep_at_most(0);
    array_free(&retained);
}
