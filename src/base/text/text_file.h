// Small text files that people edit.
#pragma once

#include "base/error.h"

enum { TEXT_FILE_MOST_BYTES = 1 << 20 };

// As text_decode() gives it. `*text` is NULL if there is no such file.
bool text_file_read(const char *path, char **text, struct error *err);
