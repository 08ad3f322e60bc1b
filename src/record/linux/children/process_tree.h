// The process images of one run: starts a thread for each, names their files and gathers how it
// went. The functions down to family_close() are for the thread that opened it.
#pragma once

#include "record/linux/image/forwarding.h"
#include "record/linux/recorder.h"

#include <pthread.h>

struct image;
struct arrival;

struct family {
    const struct recorder_request *request;
    struct recorder_result *result; // Under the mutex, until family_close().
    pid_t first_pid;
    int wake_fd;             // Readable after an image has finished.
    atomic_bool is_stopping; // The processes go on, and their traces end.
    atomic_bool skips_names;
    _Atomic size_t image_count;

    // The first image to be recorded takes one of these.
    struct output_file first_file;
    struct forwarding *first_forwarding;
    char *stem; // Of the other files; NULL if there can be none.
    uint32_t images_begun;

    pthread_mutex_t mutex;
    pthread_cond_t claim_settled;
    ARRAY(struct image *) images;
    struct strings told;
};

// Opens the file, named after `program_path` unless the request names it, or the connection. Call
// family_close() whatever this returns.
bool family_open(struct family *family, const struct recorder_request *request,
                 struct recorder_result *result, const char *program_path, struct error *err);

// Takes over what the arrival holds.
void family_add(struct family *family, struct arrival *arrival);
// The process has a new image, so its old one has ended.
void family_supersede(struct family *family, pid_t pid, bool is_recorded);
// Frees the images that have finished. Returns how many others there are, and in `*running`, how
// many of those have a process that runs.
size_t family_collect(struct family *family, size_t *running);
void family_close(struct family *family);

// Each distinct message is passed on once.
void family_fail(struct family *family, const struct error *err);
void family_warn(struct family *family, const struct error *warning);

// For an image other than the first.
bool family_create_file(struct family *family, const char *program, pid_t pid,
                        struct output_file *file, struct error *err);
