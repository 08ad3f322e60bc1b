// A source: the bytes of a trace or a dump, read by offset. It is all that the reading side knows
// of a file, so the same code reads from a disk or from a file that was dropped on a web page.
// os.h opens one. Any thread may read, and several may at once.
#pragma once

#include "base/error.h"

#include <stdatomic.h>

struct source;

// What each kind of source provides. The functions below say what they must do.
struct source_methods {
    bool (*read)(struct source *source, uint64_t offset, void *data, size_t size,
                 size_t *read_bytes, struct error *err);
    uint64_t (*size_bytes)(struct source *source);
    bool (*is_being_written)(struct source *source);
    // Releases what the kind has added, but not the struct itself.
    void (*close)(struct source *source);
};

// A kind of source has this as the first member of its own struct.
struct source {
    const struct source_methods *methods;
    char *name; // For messages: a path as the user gave it.
    atomic_size_t owners;
};

// For a kind of source: returns its zeroed struct of `struct_bytes`, with one owner.
void *source_create(size_t struct_bytes, const struct source_methods *methods, const char *name);

// Adds an owner, and returns the same source. Each owner calls source_release().
struct source *source_retain(struct source *source);
// The last owner's call closes it. Takes NULL too.
void source_release(struct source *source);
void source_cleanup(struct source **source);

// `*read_bytes` is less than `size` only where the source ends.
bool source_read(struct source *source, uint64_t offset, void *data, size_t size,
                 size_t *read_bytes, struct error *err);
// False if any of the bytes cannot be had, whatever the reason.
bool source_try_read(struct source *source, uint64_t offset, void *data, size_t size);

// As of now: a trace grows while it is recorded.
uint64_t source_size_bytes(struct source *source);
// Whether a recorder still has it open, so that an unfinished end is not a cut.
bool source_is_being_written(struct source *source);
