// Where a sender's packets go. Failures are errno values.
#pragma once

#include "runtime/send/platform.h"
#include "wire/records.h"

#include <stddef.h>

struct outlet {
    struct own_file file;
    uint64_t size_bytes;
    char path[WIRE_MAX_PATH]; // Absolute, to open it again by.
};

// Replaces the file, unless another recording is writing it.
int outlet_open_file(struct outlet *outlet, const char *path);
int outlet_write(struct outlet *outlet, const void *bytes, size_t size_bytes);
void outlet_close(struct outlet *outlet);

// Opens what has been written, for reading.
int outlet_open_source(const struct outlet *outlet, struct own_file *source);
// Closes the file and deletes it.
void outlet_remove(struct outlet *outlet);
