// The file that a sender's packets go to. Failures are errno values.
#pragma once

#include "runtime/send/platform.h"
#include "wire/records.h"

#include <stddef.h>

struct raw_file {
    struct own_file file;
    uint64_t size_bytes;
    bool was_named;           // A path in /proc may lead to a file that never had a name.
    char path[WIRE_MAX_PATH]; // Absolute, to open it again by.
};

// Replaces the file, unless another recording is writing it.
int raw_file_create(struct raw_file *out, const char *path);
int raw_file_write(struct raw_file *out, const void *bytes, size_t size_bytes);
void raw_file_close(struct raw_file *out);

// Opens what has been written, for reading.
int raw_file_open_source(const struct raw_file *out, struct own_file *source);
// Closes the file and deletes it.
void raw_file_remove(struct raw_file *out);
