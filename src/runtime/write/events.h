// Turns heap calls into records. A free is published before the allocator sees it, and an
// allocation before the program sees it, so no thread can act on an event that is not yet stamped.
//
// `thread` is thread_current(); nothing happens when that is NULL. runtime/write/notices.h has the
// rest.
#pragma once

#include "runtime/write/thread.h"

// An allocation or a reallocation that gives address 0 has failed.
void events_allocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size,
                     enum call_form form);
void events_allocate_aligned(struct thread *thread, struct caller caller, uintptr_t address,
                             size_t size, struct call_options options);
void events_free(struct thread *thread, struct caller caller, uintptr_t address,
                 enum call_form form);
void events_reallocate_begin(struct thread *thread, struct caller caller, uintptr_t old_address);
void events_reallocate(struct thread *thread, struct caller caller, uintptr_t address, size_t size,
                       uintptr_t old_address);

// The same for a custom heap, by its number.
void events_heap_allocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size);
void events_heap_free(struct caller caller, uint32_t heap, uint64_t address);
void events_heap_reallocate_begin(struct caller caller, uint32_t heap, uint64_t old_address);
void events_heap_reallocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size,
                            uint64_t old_address);

// Whenever the loader may have changed its list.
void events_follow_loader(void);

void events_count_drop(void);
