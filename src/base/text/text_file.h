// Small text files that people edit.
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { TEXT_FILE_MOST_BYTES = 1 << 20 };

// As UTF-8, from UTF-8, UTF-16 or UTF-32 with or without a byte order mark. The caller frees it.
char *text_decode(const char *bytes, size_t size, struct error *err);

// `*text` is NULL if there is no such file.
bool text_file_read(const char *path, char **text, struct error *err);
// All at once or not at all, readable by its owner alone. A symbolic link is followed.
bool text_file_replace(const char *path, const char *text, struct error *err);
