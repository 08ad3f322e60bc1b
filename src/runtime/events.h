// Turns heap calls into records. A free is published before the allocator sees it, and an
// allocation before the program sees it, so no thread can act on an event that is not yet stamped.
//
// `thread` is thread_current(); nothing happens when that is NULL.
#pragma once

#include "runtime/thread.h"

void events_allocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size);
void events_free(struct thread *thread, struct caller caller, uintptr_t address);
void events_reallocate_begin(struct thread *thread, struct caller caller, uintptr_t old_address);
void events_reallocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size,
                       uintptr_t old_address);

void events_thread_renamed(uint32_t tid, const char *name);
void events_first_modules(void);
