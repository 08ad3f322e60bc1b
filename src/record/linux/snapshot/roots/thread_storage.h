// Finds a thread's stack, its thread-local variables and its descriptor, where libc keeps them.
// wire/linux/glibc_layout.h and musl_layout.h describe them.
#pragma once

#include "record/linux/snapshot/process/stopped_threads.h"
#include "record/linux/snapshot/roots/root_map.h"
#include "wire/linux/glibc_layout.h"

struct module_locals {
    struct module_id module;
    uint64_t size_bytes;
};

// Set the first two; the rest starts as zeros.
struct thread_storage {
    struct glibc_descriptor_layout layout;
    bool is_musls;
    ARRAY(struct module_locals) modules; // In the order of a thread's dtv.
    bool is_recognised;                  // The living threads agree with the layout.
};

bool thread_storage_is_musls(const struct process_memory *memory,
                             const struct stopped_threads *threads);

// Also takes out of the roots the stacks of ended threads, which glibc keeps for the next ones.
void thread_storage_survey(struct thread_storage *storage, struct root_map *roots,
                           const struct stopped_threads *threads);
void thread_storage_free(struct thread_storage *storage);

// The stack that the thread started on. Empty if that cannot be told.
struct range thread_storage_stack(const struct process_memory *memory,
                                  const struct stopped_thread *thread, pid_t pid);

// `owner` names the thread.
void thread_storage_add(const struct thread_storage *storage, struct root_map *roots,
                        const struct stopped_thread *thread, struct snapshot_root owner);
