#include "server/library/library_entries.h"

#include "base/os/clock.h"
#include "base/os/fd_source.h"
#include "base/os/file.h"
#include "inputs/files.h"
#include "server/library/file_names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void entry_free(struct entry *entry) {
    free(entry->name);
    free(entry->path);
    fd_cleanup(&entry->converted_fd);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

void library_sort(struct library *library) {
    array_sort(&library->entries, compare_entries);
}

struct entry *library_find_among(const struct library *library, size_t count, const char *name) {
    return count ? bsearch(&(struct entry){.name = (char *)name}, library->entries.items, count,
                           sizeof(struct entry), compare_entries)
                 : NULL;
}

void library_add_entry(struct library *library, const char *name, char *path) {
    array_push(&library->entries, (struct entry){.id = ++library->last_id,
                                                 .name = memory_copy_text(name),
                                                 .path = path,
                                                 .converted_fd = -1,
                                                 .is_present = true});
}

// Links are left out, so that nothing outside the directory is served.
void library_scan(struct library *library) {
    DIR *listing = library->directory ? opendir(library->directory) : NULL;
    if (!listing)
        return;
    size_t known = library->entries.count, kept = 0;
    array_each (entry, &library->entries)
        entry->is_present = entry->live != NULL;
    library->total_bytes = 0;
    library->counted_at_ns = clock_ns(CLOCK_MONOTONIC);
    struct stat status;
    for (const struct dirent *file; (file = readdir(listing));) {
        CLEANUP(memory_cleanup)
        char *path = memory_format("%s/%s", library->directory, file->d_name);
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        library->total_bytes += (uint64_t)status.st_size;
        struct entry *entry = library_find_among(library, known, file->d_name);
        if (entry)
            entry->is_present = true;
        else if (file_name_is_plain(file->d_name))
            library_add_entry(library, file->d_name, TAKE(path));
    }
    closedir(listing);
    array_each (entry, &library->entries)
        if (entry->is_present)
            library->entries.items[kept++] = *entry;
        else
            entry_free(entry);
    library->entries.count = kept;
    library_sort(library);
}

int library_open_entry(const struct library *library, const struct entry *entry) {
    return open(entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
                                 (library->directory ? O_NOFOLLOW : 0));
}

bool entry_is_same_version(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

struct summary summary_of_file(int fd, const char *name) {
    struct error err;
    CLEANUP(source_cleanup) struct source *source = source_open_fd(fd, name, &err);
    if (source)
        return summary_of_trace(source);
    struct summary summary = {.status = "unreadable"};
    error_add_context(&err, "cannot read %s", name);
    snprintf(summary.problem, sizeof summary.problem, "%s", err.message);
    return summary;
}

bool library_refresh(const struct library *library, struct entry *entry) {
    struct stat status;
    if (entry->live || stat(entry->path, &status) != 0)
        return entry->live != NULL;
    // A writer that is killed changes nothing but its lock.
    if (entry->is_summarised && entry_is_same_version(&status, &entry->status) &&
        strcmp(entry->summary.status, "recording") != 0)
        return entry->kind != INPUT_UNKNOWN || entry->is_dump;
    CLEANUP(input_close) struct input input = {0};
    struct error err;
    entry->kind = input_adopt(&input, library_open_entry(library, entry), entry->name, &err)
                      ? input.kind
                      : INPUT_UNKNOWN;
    entry->is_dump = entry->kind == INPUT_UNKNOWN && input.fd >= 0 && file_holds_dump(input.fd);
    entry->status = status;
    entry->is_summarised = true;
    fd_cleanup(&entry->converted_fd);
    entry->converted_fd = -1;
    entry->summary = entry->kind == INPUT_TRACE
                         ? summary_of_file(input.fd, entry->name)
                         : (struct summary){.status = entry->is_dump ? "dump" : "unconverted"};
    entry->summary.file_bytes = (uint64_t)status.st_size;
    if (*entry->problem)
        memcpy(entry->summary.problem, entry->problem, sizeof entry->problem);
    return entry->kind != INPUT_UNKNOWN || entry->is_dump;
}

struct entry *library_find(struct library *library, const char *name, struct error *err) {
    struct entry *entry = library_find_among(library, library->entries.count, name);
    if (!entry) {
        library_scan(library);
        entry = library_find_among(library, library->entries.count, name);
    }
    if (entry && library_refresh(library, entry))
        return entry;
    error_set(err, "there is no trace called \"%s\"", name);
    error_add_hint(err, "/api/traces lists them");
    return NULL;
}

char *library_unused_name(const struct library *library, const char *wanted) {
    CLEANUP(memory_cleanup) char *base = file_name_made_plain(wanted);
    const char *extension = strrchr(base, '.');
    extension = extension ? extension : base + strlen(base);
    char *name = memory_copy_text(base);
    for (int number = 2; library_find_among(library, library->entries.count, name); number++) {
        free(name);
        name = memory_format("%.*s (%d)%s", (int)(extension - base), base, number, extension);
    }
    return name;
}
