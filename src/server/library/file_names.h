// The names of traces in a directory. None that a client or a request gives can reach outside it,
// or take the place of a file.
#pragma once

#include "base/error.h"

#include <dirent.h>
#include <stdint.h>

#define FILE_HIDDEN_STEM ".incoming"

// One element of a path, not hidden, in UTF-8 with no control characters.
bool file_name_is_plain(const char *name);
// For a name from a request, which is used as it is or refused.
bool file_name_check(const char *name, struct error *err);

// The caller frees what these return.
char *file_name_made_plain(const char *name);
// "PROGRAM-HOST-YYYYMMDD-HHMMSS", in local time.
char *file_stem_for_recording(const char *program, const char *host, uint64_t unix_ns);
char *file_name_for_rename(const char *old_name, const char *wanted, struct error *err);
// To DIRECTORY/STEM.memtrace, or STEM.2.memtrace and so on. Returns that path, or NULL with errno.
char *file_rename_to_stem(const char *path, const char *directory, const char *stem);

// Names the recordings that a collector was killed before it could name.
void file_names_recover_hidden(DIR *listing, const char *directory);
