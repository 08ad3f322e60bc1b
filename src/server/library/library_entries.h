// The insides of a library, for its own source files. Hold the lock for all of these.
#pragma once

#include "engine/summary.h"
#include "ingest/import.h"

#include <pthread.h>
#include <sys/stat.h>

struct live_recording;

struct entry {
    uint64_t id; // It stays when the entry is renamed, and no other ever gets it.
    char *name, *path;
    struct stat status; // As it was for the summary.
    enum input_kind kind;
    struct summary summary;
    int converted_fd;
    struct live_recording *live;
    bool is_summarised, is_present;
    bool is_dump;
    bool is_upload; // In a fixed list: a copy that goes with the server.
    struct naming_progress resolving;
    char problem[256]; // Of its recording, which the trace itself may not have had room to say.
};

struct library {
    pthread_mutex_t mutex;
    char *directory;
    char *uploads;               // For a fixed list: a temporary directory, once one is needed.
    ARRAY(struct entry) entries; // In order of name.
    uint64_t total_bytes, counted_at_ns;
    uint64_t last_id;
};

static inline struct library *lock(struct library *library) {
    pthread_mutex_lock(&library->mutex);
    return library;
}

static inline void unlock(struct library *const *library) {
    pthread_mutex_unlock(&(*library)->mutex);
}

#define LOCKED(library)                                                                            \
    CLEANUP(unlock) __attribute__((unused)) struct library *locked_ = lock(library)

void entry_free(struct entry *entry);
bool entry_is_same_version(const struct stat *a, const struct stat *b);

// Looks at the directory again, which moves the entries.
void library_scan(struct library *library);
void library_sort(struct library *library);
// Takes over the path. The entries are then out of order.
void library_add_entry(struct library *library, const char *name, char *path);
// Among the first `count`, which are in order.
struct entry *library_find_among(const struct library *library, size_t count, const char *name);
// `fd` is a trace's.
struct summary summary_of_file(int fd, const char *name);
// Summarises it again if it has changed. Returns whether it is a recording of any kind, or a dump.
bool library_refresh(const struct library *library, struct entry *entry);
// Up to date, and only if it is a file that can be served.
struct entry *library_find(struct library *library, const char *name, struct error *err);
int library_open_entry(const struct library *library, const struct entry *entry);
// NAME, or else "NAME (2)" and so on. The caller frees it.
char *library_unused_name(const struct library *library, const char *wanted);
