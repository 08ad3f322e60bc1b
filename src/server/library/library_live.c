// The recordings that are coming in.
#include "server/library/library_entries.h"

#include "base/os/file.h"
#include "server/library/file_names.h"
#include "server/library/library.h"

#include <unistd.h>

enum { STOP_POLL_MICROSECONDS = 20000, STOP_POLLS = 500 };

static struct entry *entry_of(const struct library *library, const struct live_recording *live) {
    array_each (entry, &library->entries)
        if (entry->live == live)
            return entry;
    return NULL;
}

static enum outcome find_live(struct library *library, const char *name,
                              struct live_recording **live, struct error *err) {
    const struct entry *entry = library_find(library, name, err);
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
    library_scan(library);
    struct entry *entry = library_find_among(library, library->entries.count, path_base_name(path));
    if (!entry)
        return error_set(err, "%s has gone", path);
    entry->live = live;
    entry->summary = (struct summary){.status = "recording"};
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
