// Keeps passwords out of traces, which get sent to other people. It runs in the program too, so
// that a raw recording or a collector never gets them. docs/reference/recording.md lists what is
// masked.
#pragma once

#include "wire/compiler.h"

#include <stddef.h>

// How many times longer masking can make a text.
enum { SECRETS_MOST_GROWTH = 3 };

// `arguments` holds texts that each end with a NUL, but for a last one that was cut. Copies them
// with "***" in the place of each secret, and returns the size of the copy, which is cut at
// `capacity`.
size_t secrets_mask_arguments(const char *arguments, size_t size_bytes, char *out, size_t capacity);

// For any other text, such as a mark's. Overwrites the secrets in its URLs with asterisks.
void secrets_mask_urls(char *text, size_t length);
