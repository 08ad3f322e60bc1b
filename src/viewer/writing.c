// What the trace's writer needs of a system, for a conversion in a browser. Its file has no name or
// lock, and the page keeps it.
#include "base/os/file.h"
#include "base/os/workers.h"
#include "trace/write/disk_budget.h"
#include "trace/write/output_file.h"

#include <stdlib.h>

bool output_file_begin(struct output_file *file, struct error *err) {
    (void)file, (void)err;
    return true;
}

bool output_file_close(struct output_file *file, struct error *err) {
    (void)file, (void)err;
    return true;
}

void output_file_cleanup(struct output_file *file) {
    free(TAKE(file->path));
}

// Only a recorder comes to the rest: with --keep, or with threads that encode its spans.
#pragma clang diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

bool output_file_create_unique(struct output_file *file, const char *stem, struct error *err) {
    abort();
}

bool output_file_replace(struct output_file *file, struct output_file *next, struct error *err) {
    abort();
}

bool file_is_at(int fd, const char *path) {
    abort();
}

uint64_t disk_budget_claim(struct disk_budget *budget, struct disk_claim *held,
                           struct disk_claim wanted) {
    abort();
}

void workers_add_first(struct workers *workers, struct worker_job *job) {
    abort();
}

bool workers_have_done(struct workers *workers, const struct worker_job *job) {
    abort();
}

void workers_wait_for(struct workers *workers, const struct worker_job *job) {
    abort();
}

// NOLINTEND(misc-unused-parameters)
