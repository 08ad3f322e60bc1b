#include "server/library.h"

#include "base/clock.h"
#include "base/file.h"
#include "import/import.h"
#include "server/file_names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STOP_POLL_MICROSECONDS = 20000, STOP_POLLS = 500 };

struct entry {
    char *name, *path;
    struct stat status; // As it was for the summary.
    enum input_kind kind;
    struct summary summary;
    int converted_fd;
    struct live_recording *live;
    bool is_summarised, is_present;
    char problem[256]; // Of its recording, which the trace itself may not have had room to say.
};

struct library {
    pthread_mutex_t mutex;
    char *directory;
    ARRAY(struct entry) entries; // In order of name.
    uint64_t total_bytes, counted_at_ns;
};

static void entry_free(struct entry *entry) {
    free(entry->name);
    free(entry->path);
    fd_cleanup(&entry->converted_fd);
}

void library_destroy(struct library *library) {
    if (!library)
        return;
    array_each (entry, &library->entries)
        entry_free(entry);
    array_free(&library->entries);
    free(library->directory);
    free(library);
}

static struct library *lock(struct library *library) {
    pthread_mutex_lock(&library->mutex);
    return library;
}

static void unlock(struct library *const *library) {
    pthread_mutex_unlock(&(*library)->mutex);
}

#define LOCKED(library)                                                                            \
    CLEANUP(unlock) __attribute__((unused)) struct library *locked_ = lock(library)

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static struct entry *find_among(const struct library *library, size_t count, const char *name) {
    return count ? bsearch(&(struct entry){(char *)name}, library->entries.items, count,
                           sizeof(struct entry), compare_entries)
                 : NULL;
}

static void add_entry(struct library *library, const char *name, char *path) {
    array_push(&library->entries, (struct entry){memory_copy_text(name), path, .converted_fd = -1,
                                                 .is_present = true});
}

// Links are left out, so that nothing outside the directory is served.
static void scan(struct library *library) {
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
        if (fstatat(dirfd(listing), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        library->total_bytes += (uint64_t)status.st_size;
        struct entry *entry = find_among(library, known, file->d_name);
        if (entry)
            entry->is_present = true;
        else if (file_name_is_plain(file->d_name))
            add_entry(library, file->d_name,
                      memory_format("%s/%s", library->directory, file->d_name));
    }
    closedir(listing);
    array_each (entry, &library->entries)
        if (entry->is_present)
            library->entries.items[kept++] = *entry;
        else
            entry_free(entry);
    library->entries.count = kept;
    array_sort(&library->entries, compare_entries);
}

static int open_entry(const struct library *library, const struct entry *entry) {
    return open(entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
                                 (library->directory ? O_NOFOLLOW : 0));
}

static bool is_same_version(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

// Returns whether it is a recording of any kind.
static bool refresh(const struct library *library, struct entry *entry) {
    struct stat status;
    if (entry->live || stat(entry->path, &status) != 0)
        return entry->live != NULL;
    // A writer that is killed changes nothing but its lock.
    if (entry->is_summarised && is_same_version(&status, &entry->status) &&
        strcmp(entry->summary.status, "recording") != 0)
        return entry->kind != INPUT_UNKNOWN;
    CLEANUP(input_close) struct input input = {0};
    struct error err;
    entry->kind = input_adopt(&input, open_entry(library, entry), entry->name, &err)
                      ? input.kind
                      : INPUT_UNKNOWN;
    entry->status = status;
    entry->is_summarised = true;
    fd_cleanup(&entry->converted_fd);
    entry->converted_fd = -1;
    entry->summary = entry->kind == INPUT_TRACE ? summary_of_file(input.fd, entry->name)
                                                : (struct summary){"unconverted"};
    entry->summary.file_bytes = (uint64_t)status.st_size;
    if (*entry->problem)
        memcpy(entry->summary.problem, entry->problem, sizeof entry->problem);
    return entry->kind != INPUT_UNKNOWN;
}

static struct entry *find(struct library *library, const char *name, struct error *err) {
    struct entry *entry = find_among(library, library->entries.count, name);
    if (!entry) {
        scan(library);
        entry = find_among(library, library->entries.count, name);
    }
    if (entry && refresh(library, entry))
        return entry;
    error_set(err, "there is no trace called \"%s\"", name);
    error_add_hint(err, "/api/traces lists them");
    return NULL;
}

static struct library *create(void) {
    struct library *library = memory_zeroed(1, sizeof *library);
    pthread_mutex_init(&library->mutex, NULL);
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
    CLEANUP(trace_cleanup) struct trace *trace = NULL;
    if (input.kind <= INPUT_TRACE && !(trace = trace_open(path, TRACE_CHECK_AS_READ, err)))
        return false;
    CLEANUP(memory_cleanup) char *name = file_name_made_plain(path_base_name(path));
    for (int number = 2; find_among(library, library->entries.count, name); number++) {
        CLEANUP(memory_cleanup) char *base = file_name_made_plain(path_base_name(path));
        free(name);
        name = memory_format("%s (%d)", base, number);
    }
    add_entry(library, name, memory_copy_text(path));
    array_sort(&library->entries, compare_entries);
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
        scan(library);
    return library->total_bytes;
}

size_t library_each(struct library *library, const char *name, library_visitor *visit,
                    void *context) {
    LOCKED(library);
    scan(library);
    size_t count = 0;
    array_each (entry, &library->entries) {
        if ((name && strcmp(name, entry->name) != 0) || !refresh(library, entry))
            continue;
        visit(context, entry->name, &entry->summary);
        count++;
    }
    return count;
}

// Not a duplicate, which would share its offset with other readers.
static int open_again(int fd) {
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/self/fd/%d", fd);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void keep_conversion(struct library *library, const char *name, const struct stat *version,
                            int fd) {
    struct summary summary = summary_of_file(fd, name);
    LOCKED(library);
    struct entry *entry = find_among(library, library->entries.count, name);
    if (!entry || entry->converted_fd >= 0 || !is_same_version(version, &entry->status))
        return;
    entry->converted_fd = open_again(fd);
    summary.file_bytes = entry->summary.file_bytes;
    entry->summary = summary;
}

enum outcome library_open(struct library *library, const char *name, struct symbol_places places,
                          int *fd, struct error *err) {
    lock(library);
    const struct entry *entry = find(library, name, err);
    bool is_ready =
        entry && (entry->live || entry->kind == INPUT_TRACE || entry->converted_fd >= 0);
    struct stat version = entry ? entry->status : (struct stat){0};
    *fd = !entry                     ? -1
          : entry->converted_fd >= 0 ? open_again(entry->converted_fd)
                                     : open_entry(library, entry);
    if (entry && *fd < 0)
        error_from_errno(err, "cannot open %s", name);
    unlock(&library);
    if (*fd < 0 || is_ready)
        return *fd < 0 ? OUTCOME_NOT_FOUND : OUTCOME_DONE;

    CLEANUP(input_close) struct input input = {0};
    *fd =
        input_adopt(&input, *fd, name, err) ? input_convert_to_temporary(&input, places, err) : -1;
    if (*fd < 0)
        return OUTCOME_FAILED;
    keep_conversion(library, name, &version, *fd);
    lseek(*fd, 0, SEEK_SET);
    return OUTCOME_DONE;
}

enum outcome library_path(struct library *library, const char *name, char **path,
                          struct error *err) {
    LOCKED(library);
    const struct entry *entry = find(library, name, err);
    if (entry && entry->live) {
        error_set(err, "%s is still being recorded", name);
        error_add_hint(err, "the collector finds its names meanwhile; try again when it is done");
        return OUTCOME_CONFLICT;
    }
    *path = entry ? memory_copy_text(entry->path) : NULL;
    return entry ? OUTCOME_DONE : OUTCOME_NOT_FOUND;
}

enum outcome library_rename(struct library *library, const char *name, const char *wanted,
                            char **new_name, struct error *err) {
    LOCKED(library);
    struct entry *entry = find(library, name, err);
    if (!entry)
        return OUTCOME_NOT_FOUND;
    if (!(*new_name = file_name_for_rename(name, wanted, err)))
        return OUTCOME_MALFORMED;
    if (strcmp(name, *new_name) == 0)
        return OUTCOME_DONE;
    CLEANUP(memory_cleanup)
    char *path = memory_format("%.*s%s", (int)(path_base_name(entry->path) - entry->path),
                               entry->path, *new_name);
    errno = EEXIST;
    if ((!library->directory && find_among(library, library->entries.count, *new_name)) ||
        !file_rename_to_unused(entry->path, path)) {
        bool is_taken = errno == EEXIST;
        error_from_errno(err, "cannot rename %s to %s", name, *new_name);
        error_add_hint(err, is_taken ? "choose another name" : "check the directory's permissions");
        return is_taken ? OUTCOME_CONFLICT : OUTCOME_FAILED;
    }
    // A file of that name may have gone since the last scan.
    struct entry *stale = find_among(library, library->entries.count, *new_name);
    free(entry->name);
    free(entry->path);
    entry->name = memory_copy_text(*new_name);
    entry->path = TAKE(path);
    if (stale) {
        entry_free(stale);
        *stale = library->entries.items[--library->entries.count];
    }
    array_sort(&library->entries, compare_entries);
    return OUTCOME_DONE;
}

static struct entry *entry_of(const struct library *library, const struct live_recording *live) {
    array_each (entry, &library->entries)
        if (entry->live == live)
            return entry;
    return NULL;
}

static enum outcome find_live(struct library *library, const char *name,
                              struct live_recording **live, struct error *err) {
    const struct entry *entry = find(library, name, err);
    *live = entry ? entry->live : NULL;
    if (!entry || *live)
        return entry ? OUTCOME_DONE : OUTCOME_NOT_FOUND;
    error_set(err, "this collector is not recording %s", name);
    error_add_hint(err, "it has ended, or is another recorder's");
    return OUTCOME_CONFLICT;
}

enum outcome library_stop(struct library *library, const char *name, struct error *err) {
    LOCKED(library);
    struct live_recording *live;
    enum outcome outcome = find_live(library, name, &live, err);
    if (live)
        atomic_store(&live->is_asked_to_stop, true);
    for (int polls = 0; live && entry_of(library, live) && polls < STOP_POLLS; polls++) {
        unlock(&library);
        usleep(STOP_POLL_MICROSECONDS);
        lock(library);
    }
    return outcome;
}

enum outcome library_mark(struct library *library, const char *name, const char *label,
                          char **used_label, struct error *err) {
    LOCKED(library);
    struct live_recording *live;
    enum outcome outcome = find_live(library, name, &live, err);
    if (!live)
        return outcome;
    pthread_mutex_lock(&live->mutex);
    *used_label =
        *label ? memory_copy_text(label) : memory_format("UI Mark %u", ++live->unlabelled_marks);
    bool is_marked = live->reader ? stream_reader_mark(live->reader, *used_label, err)
                                  : error_set(err, "the recording of %s has just ended", name);
    pthread_mutex_unlock(&live->mutex);
    return is_marked ? OUTCOME_DONE : OUTCOME_CONFLICT;
}

bool library_create_hidden(struct library *library, struct output_file *file, struct error *err) {
    CLEANUP(memory_cleanup) char *stem = memory_format("%s/" FILE_HIDDEN_STEM, library->directory);
    return output_file_create_unique(file, stem, err);
}

bool library_add_live(struct library *library, struct output_file *file, const char *stem,
                      struct live_recording *live, struct error *err) {
    LOCKED(library);
    char *path = file_rename_to_stem(file->path, library->directory, stem);
    if (!path)
        return error_from_errno(err, "cannot name a trace in %s", library->directory);
    free(file->path);
    file->path = path;
    scan(library);
    struct entry *entry = find_among(library, library->entries.count, path_base_name(path));
    if (!entry)
        return error_set(err, "%s has gone", path);
    entry->live = live;
    entry->summary = (struct summary){"recording"};
    entry->is_summarised = false;
    return true;
}

void library_update_live(struct library *library, const struct live_recording *live,
                         const struct summary *summary) {
    LOCKED(library);
    struct entry *entry = entry_of(library, live);
    if (entry)
        entry->summary = *summary;
}

void library_end_live(struct library *library, const struct live_recording *live,
                      const char *problem) {
    LOCKED(library);
    struct entry *entry = entry_of(library, live);
    if (!entry)
        return;
    entry->live = NULL;
    snprintf(entry->problem, sizeof entry->problem, "%s", problem);
    library->counted_at_ns = 0;
}
