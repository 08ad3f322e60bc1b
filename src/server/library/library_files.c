// Renaming, deleting and adding a library's files.
#include "server/library/library_entries.h"

#include "base/os/file.h"
#include "base/os/file_system.h"
#include "inputs/files.h"
#include "server/library/file_names.h"
#include "server/library/library.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void remove_entry(struct library *library, struct entry *entry) {
    entry_free(entry);
    *entry = library->entries.items[--library->entries.count];
    library_sort(library);
}

// `resolve` works on the file's path, and would put a file back there.
static bool is_being_resolved(const struct entry *entry, struct error *err) {
    if (!entry->resolving.is_under_way)
        return false;
    error_set(err, "the symbols of %s are being resolved", entry->name);
    error_add_hint(err, "try again when that is done");
    return true;
}

enum outcome library_rename(struct library *library, const char *name, const char *wanted,
                            char **new_name, struct error *err) {
    LOCKED(library);
    struct entry *entry = library_find(library, name, err);
    if (!entry)
        return OUTCOME_NOT_FOUND;
    if (is_being_resolved(entry, err))
        return OUTCOME_CONFLICT;
    if (!(*new_name = file_name_for_rename(name, wanted, err)))
        return OUTCOME_MALFORMED;
    if (strcmp(name, *new_name) == 0)
        return OUTCOME_DONE;
    CLEANUP(memory_cleanup)
    char *path = memory_format("%.*s%s", (int)(path_base_name(entry->path) - entry->path),
                               entry->path, *new_name);
    errno = EEXIST;
    if ((!library->directory && library_find_among(library, library->entries.count, *new_name)) ||
        !file_rename_to_unused(entry->path, path)) {
        bool is_taken = errno == EEXIST;
        error_from_errno(err, "cannot rename %s to %s", name, *new_name);
        error_add_hint(err, is_taken ? "choose another name" : "check the directory's permissions");
        return is_taken ? OUTCOME_CONFLICT : OUTCOME_FAILED;
    }
    // A file of that name may have gone since the last scan.
    struct entry *stale = library_find_among(library, library->entries.count, *new_name);
    free(entry->name);
    free(entry->path);
    entry->name = memory_copy_text(*new_name);
    entry->path = TAKE(path);
    if (stale)
        remove_entry(library, stale);
    library_sort(library);
    return OUTCOME_DONE;
}

enum outcome library_delete(struct library *library, const char *name, struct error *err) {
    LOCKED(library);
    struct entry *entry = library_find(library, name, err);
    if (!entry)
        return OUTCOME_NOT_FOUND;
    if (is_being_resolved(entry, err))
        return OUTCOME_CONFLICT;
    CLEANUP(fd_cleanup) int fd = library_open_entry(library, entry);
    if (entry->live || (fd >= 0 && file_is_locked(fd))) {
        error_set(err, "%s is still being written", name);
        error_add_hint(err, "stop its recording first");
        return OUTCOME_CONFLICT;
    }
    if (unlink(entry->path) != 0 && errno != ENOENT) {
        error_from_errno(err, "cannot delete %s", name);
        error_add_hint(err, "check the directory's permissions");
        return OUTCOME_FAILED;
    }
    remove_entry(library, entry);
    library->counted_at_ns = 0;
    return OUTCOME_DONE;
}

enum outcome library_open_original(struct library *library, const char *name, int *fd,
                                   struct error *err) {
    LOCKED(library);
    const struct entry *entry = library_find(library, name, err);
    if (entry && (*fd = library_open_entry(library, entry)) < 0)
        error_from_errno(err, "cannot open %s", name);
    return entry && *fd >= 0 ? OUTCOME_DONE : OUTCOME_NOT_FOUND;
}

enum outcome library_begin_resolving(struct library *library, const char *name, char **path,
                                     struct error *err) {
    LOCKED(library);
    struct entry *entry = library_find(library, name, err);
    if (!entry)
        return OUTCOME_NOT_FOUND;
    if (entry->live) {
        error_set(err, "%s is still being recorded", name);
        error_add_hint(err, "the collector finds its names meanwhile; try again when it is done");
        return OUTCOME_CONFLICT;
    }
    if (is_being_resolved(entry, err))
        return OUTCOME_CONFLICT;
    entry->resolving = (struct naming_progress){.is_under_way = true};
    *path = memory_copy_text(entry->path);
    return OUTCOME_DONE;
}

void library_report_resolving(struct library *library, const char *name,
                              struct naming_progress progress) {
    LOCKED(library);
    struct entry *entry = library_find_among(library, library->entries.count, name);
    if (entry)
        entry->resolving = progress;
}

const char *library_upload_directory(struct library *library, struct error *err) {
    LOCKED(library);
    if (library->directory || library->uploads)
        return library->directory ? library->directory : library->uploads;
    CLEANUP(memory_cleanup)
    char *path = memory_format("%s/memtrace-XXXXXX", file_temporary_directory());
    if (mkdtemp(path))
        return library->uploads = TAKE(path);
    error_from_errno(err, "cannot make a directory in %s", file_temporary_directory());
    error_add_hint(err, "set TMPDIR to one with room");
    return NULL;
}

static bool can_be_served(const char *path, const char *name, struct error *err) {
    CLEANUP(input_close) struct input input = {0};
    if (!input_adopt(&input, open(path, O_RDONLY | O_CLOEXEC), name, err))
        return false;
    if (input.kind != INPUT_UNKNOWN || file_holds_dump(input.fd))
        return true;
    error_set(err, "%s is neither a trace nor an object dump", name);
    return error_add_hint(err, "`memtrace record -- PROGRAM` makes a trace");
}

enum outcome library_adopt(struct library *library, const char *path, const char *wanted,
                           char **name, struct error *err) {
    if (!can_be_served(path, wanted, err))
        return OUTCOME_FAILED;
    LOCKED(library);
    library_scan(library);
    *name = library_unused_name(library, wanted);
    CLEANUP(memory_cleanup)
    char *new_path = memory_format("%.*s%s", (int)(path_base_name(path) - path), path, *name);
    if (!file_rename_to_unused(path, new_path)) {
        error_from_errno(err, "cannot add %s", *name);
        error_add_hint(err, "give the file another name");
        return OUTCOME_CONFLICT;
    }
    library_add_entry(library, *name, TAKE(new_path));
    array_last(&library->entries)->is_upload = !library->directory;
    library_sort(library);
    library->counted_at_ns = 0;
    return OUTCOME_DONE;
}
