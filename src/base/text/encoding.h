// The one place where a file's bytes become text. A byte order mark names the encoding (UTF-8,
// UTF-16 or UTF-32), and a file without one is UTF-8. Nothing is guessed.
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define ENCODING_REMEDY "save the file as UTF-8, or as UTF-16 with a byte order mark"

// For a file that a person wrote: any bytes that are not text are an error that names their line.
// Returns UTF-8 with no mark, which the caller frees.
char *text_decode(const char *bytes, size_t size, struct error *err);

// For a console's log, which may hold line noise or be cut anywhere: converts it in place, and
// passes over broken characters. UTF-8 stays as it is, and so does the mark.
bool text_decode_log(byte_array *bytes, struct error *err);
