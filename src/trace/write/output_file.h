// A trace file opened for writing, under a lock. Its old contents stay until output_file_begin().
#pragma once

#include "base/error.h"

struct output_file {
    int fd;
    char *path;
    bool is_new;
    bool is_regular;
};

// Fails if the path names the file that is being read.
bool output_file_check_differs(const char *path, int input_fd, struct error *err);

// Creates the file, or opens it to be replaced.
bool output_file_open(struct output_file *file, const char *path, struct error *err);
// Creates STEM.memtrace, or STEM.2.memtrace and so on: never a file that exists.
bool output_file_create_unique(struct output_file *file, const char *stem, struct error *err);

bool output_file_begin(struct output_file *file, struct error *err);
bool output_file_close(struct output_file *file, struct error *err);

// Closes the file, and removes it if it was created but never begun.
void output_file_cleanup(struct output_file *file);
