// A trace file opened for writing, under a lock. Its old contents stay until output_file_begin().
#pragma once

#include "base/error.h"

struct output_file {
    int fd;
    char *path;
    bool is_new;
    bool is_regular;
    bool was_restored;   // It was deleted while open, and output_file_close() has put it back.
    char *intended_path; // NULL unless another file has taken that name, and `path` is a new one.
};

// Fails if the path names the file that is being read.
bool output_file_check_differs(const char *path, int input_fd, struct error *err);

// Creates the file, or opens it to be replaced.
bool output_file_open(struct output_file *file, const char *path, struct error *err);
// The same, but if another memtrace is writing it, this succeeds and leaves `file` all zeros.
bool output_file_open_if_free(struct output_file *file, const char *path, struct error *err);
// Creates STEM.memtrace, or STEM.2.memtrace and so on: never a file that exists.
bool output_file_create_unique(struct output_file *file, const char *stem, struct error *err);

// False for a pipe, a device, and a path that names a descriptor, such as /dev/stdout.
bool output_file_has_directory(const struct output_file *file);

bool output_file_begin(struct output_file *file, struct error *err);
// Puts `next` in the place of `file`, which is closed. A file of somebody else's that has taken
// that place stays, and `file` then goes on under the name of `next`.
bool output_file_replace(struct output_file *file, struct output_file *next, struct error *err);
// A file that was moved meanwhile gets its new `path`. One that was deleted is saved again: under
// its own name if that is free, and else under another, which the error gives.
bool output_file_close(struct output_file *file, struct error *err);

// Closes the file, and removes it if it was created but never begun.
void output_file_cleanup(struct output_file *file);
