// The files of one run's traces. The first image's is opened before the program starts, so that a
// bad path is known in time. The others lie beside it, and are named after it.
#pragma once

#include "record/request.h"

struct trace_files {
    struct output_file first; // Until the first image takes it.
    char *stem;               // Of the other files; NULL if there can be none.
};

// The first file is named after `program_path`, unless the request names it. Call
// trace_files_close() whatever this returns.
bool trace_files_open(struct trace_files *files, const struct recorder_request *request,
                      const char *program_path, struct error *err);
void trace_files_close(struct trace_files *files);

// Each from its image's thread.
struct output_file trace_files_take_first(struct trace_files *files);
bool trace_files_create_other(const struct trace_files *files, const char *program, pid_t pid,
                              struct output_file *file, struct error *err);
