#include "server/library/library.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/file_system.h"
#include "inputs/files.h"
#include "server/library/file_names.h"
#include "server/library/library_entries.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void library_destroy(struct library *library) {
    if (!library)
        return;
    array_each (entry, &library->entries) {
        if (entry->is_upload)
            unlink(entry->path);
        entry_free(entry);
    }
    array_free(&library->entries);
    if (library->uploads)
        rmdir(library->uploads);
    free(library->uploads);
    free(library->directory);
    free(library);
}

static struct library *create(void) {
    struct library *library = memory_zeroed(1, sizeof *library);
    pthread_mutex_init(&library->mutex, NULL);
    // A page outlives a restart of the server, and must not take a new id for one that it knows.
    library->last_id = clock_ns(CLOCK_REALTIME) / 1000;
    return library;
}

struct library *library_of_directory(const char *path, struct error *err) {
    char *directory = file_make_directory(path, false) ? realpath(path, NULL) : NULL;
    DIR *listing = directory ? opendir(directory) : NULL;
    if (!listing) {
        error_from_errno(err, "cannot use the directory %s", path);
        error_add_hint(err, "name another with --dir");
        free(directory);
        return NULL;
    }
    file_names_recover_hidden(listing, directory);
    closedir(listing);
    struct library *library = create();
    library->directory = directory;
    return library;
}

static bool add_file(struct library *library, const char *path, struct symbol_places places,
                     struct error *err) {
    CLEANUP(input_close) struct input input = {0};
    if (!input_open(&input, path, INPUT_NEEDS_WRITER, err))
        return false;
    if (!input.is_regular || input.path != path) {
        error_set(err, "cannot serve %s: it is not a file", input.path);
        return error_add_hint(err, "`memtrace import` makes one of it");
    }
    if (input.kind == INPUT_TRACE || (input.kind == INPUT_UNKNOWN && !file_holds_dump(input.fd))) {
        CLEANUP(trace_cleanup) struct trace *trace = trace_open(path, TRACE_CHECK_AS_READ, err);
        if (!trace)
            return false;
    }
    CLEANUP(memory_cleanup) char *name = library_unused_name(library, path_base_name(path));
    library_add_entry(library, name, memory_copy_text(path));
    library_sort(library);
    CLEANUP(fd_cleanup) int fd = -1;
    return library_open(library, name, places, &fd, err) == OUTCOME_DONE;
}

struct library *library_of_files(const text_array *paths, struct symbol_places places,
                                 struct error *err) {
    struct library *library = create();
    array_each (path, paths) {
        if (!add_file(library, *path, places, err)) {
            library_destroy(library);
            return NULL;
        }
    }
    return library;
}

const char *library_directory(const struct library *library) {
    return library->directory;
}

uint64_t library_bytes(struct library *library) {
    LOCKED(library);
    if (clock_ns(CLOCK_MONOTONIC) - library->counted_at_ns > NS_PER_SECOND / 2)
        library_scan(library);
    return library->total_bytes;
}

size_t library_each(struct library *library, const char *name, library_visitor *visit,
                    void *context) {
    LOCKED(library);
    library_scan(library);
    size_t count = 0;
    array_each (entry, &library->entries) {
        if ((name && strcmp(name, entry->name) != 0) || !library_refresh(library, entry))
            continue;
        entry->summary.id = entry->id;
        entry->summary.resolving = entry->resolving;
        visit(context, entry->name, &entry->summary);
        count++;
    }
    return count;
}

static void keep_conversion(struct library *library, const char *name, const struct stat *version,
                            int fd) {
    struct summary summary = summary_of_file(fd, name);
    LOCKED(library);
    struct entry *entry = library_find_among(library, library->entries.count, name);
    if (!entry || entry->converted_fd >= 0 || !entry_is_same_version(version, &entry->status))
        return;
    entry->converted_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0); // Only to be opened again.
    summary.file_bytes = entry->summary.file_bytes;
    entry->summary = summary;
}

enum outcome library_open(struct library *library, const char *name, struct symbol_places places,
                          int *fd, struct error *err) {
    lock(library);
    const struct entry *entry = library_find(library, name, err);
    if (!entry) {
        unlock(&library);
        return OUTCOME_NOT_FOUND;
    }
    bool is_converted = entry->converted_fd >= 0;
    bool is_ready = is_converted || entry->live || entry->kind == INPUT_TRACE || entry->is_dump;
    struct stat version = entry->status;
    *fd = is_converted ? file_open_again(entry->converted_fd) : library_open_entry(library, entry);
    if (*fd < 0)
        error_from_errno(err, "cannot open %s", name);
    unlock(&library); // A conversion takes long, and must not hold up other requests.
    if (*fd < 0)
        return OUTCOME_NOT_FOUND;
    if (is_ready)
        return OUTCOME_DONE;

    CLEANUP(input_close) struct input input = {0};
    *fd =
        input_adopt(&input, *fd, name, err) ? input_convert_to_temporary(&input, places, err) : -1;
    if (*fd < 0)
        return OUTCOME_FAILED;
    keep_conversion(library, name, &version, *fd);
    lseek(*fd, 0, SEEK_SET);
    return OUTCOME_DONE;
}
