// The traces and dumps that a server offers, by name: a directory's, or a fixed list. Any thread
// may call it.
#pragma once

#include "engine/summary.h"
#include "ingest/stream_reader.h"
#include "symbols/search/module_search.h"
#include "trace/write/output_file.h"

#include <stdatomic.h>

// A recording that is coming in. Its connection's thread owns it.
struct live_recording {
    pthread_mutex_t mutex;        // Taken after the library's.
    struct stream_reader *reader; // Under that mutex; NULL once it takes no more.
    unsigned unlabelled_marks;
    atomic_bool is_asked_to_stop;
};

// How a request about a trace went, as the HTTP status.
enum outcome {
    OUTCOME_DONE = 200,
    OUTCOME_MALFORMED = 400,
    OUTCOME_NOT_FOUND = 404,
    OUTCOME_CONFLICT = 409,
    OUTCOME_TOO_LARGE = 413,
    OUTCOME_FAILED = 422,
};

struct library;

struct library *library_of_directory(const char *path, struct error *err);
struct library *library_of_files(const text_array *paths, struct symbol_places places,
                                 struct error *err);
void library_destroy(struct library *library);

// NULL for a fixed list.
const char *library_directory(const struct library *library);
// Of all files in the directory, about a second ago.
uint64_t library_bytes(struct library *library);

typedef void library_visitor(void *context, const char *name, const struct summary *summary);
// In order of name, or just the one with the name unless that is NULL. Returns how many.
size_t library_each(struct library *library, const char *name, library_visitor *visit,
                    void *context);

// Gives a new descriptor of the trace, which a raw or a legacy file is first converted to.
enum outcome library_open(struct library *library, const char *name, struct symbol_places places,
                          int *fd, struct error *err);
// The file as it is.
enum outcome library_open_original(struct library *library, const char *name, int *fd,
                                   struct error *err);
// Keeps the old name's extension. The caller frees `*new_name`.
enum outcome library_rename(struct library *library, const char *name, const char *wanted,
                            char **new_name, struct error *err);
enum outcome library_delete(struct library *library, const char *name, struct error *err);
// Until its end is reported, the trace keeps its name and its path. The caller frees the path.
enum outcome library_begin_resolving(struct library *library, const char *name, char **path,
                                     struct error *err);
void library_report_resolving(struct library *library, const char *name,
                              struct naming_progress progress);

// Where to put a file that is to be added. A fixed list keeps such files only while it lasts.
const char *library_upload_directory(struct library *library, struct error *err);
// Renames a hidden file of that directory, never over another. The caller frees `*name`.
enum outcome library_adopt(struct library *library, const char *path, const char *wanted,
                           char **name, struct error *err);

// Returns once the trace is finished, or that has taken long.
enum outcome library_stop(struct library *library, const char *name, struct error *err);
// An empty label is "UI Mark N". The caller frees `*used_label`.
enum outcome library_mark(struct library *library, const char *name, const char *label,
                          char **used_label, struct error *err);

// For the collector. A recording starts in a hidden file, until it can be named.
bool library_create_hidden(struct library *library, struct output_file *file, struct error *err);
bool library_add_live(struct library *library, struct output_file *file, const char *stem,
                      struct live_recording *live, struct error *err);
void library_update_live(struct library *library, const struct live_recording *live,
                         const struct summary *summary);
void library_end_live(struct library *library, const struct live_recording *live,
                      const char *problem);
