// What the runtime asks of the operating system. Nothing here allocates, takes a lock, changes
// errno or can be cancelled.
#pragma once

#include "wire/records.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Zeroed memory that costs nothing until touched, or NULL.
void *os_map(size_t size_bytes);
// As os_map(), but a forked child sees zeros where the kernel can arrange that.
void *os_map_wiped_on_fork(size_t size_bytes);
// Puts private, zeroed memory in the place of a mapping.
void os_blank_mapping(void *address, size_t size_bytes);
bool os_is_readable(uintptr_t address);

uint64_t os_monotonic_ns(void);
// Returns how long it slept, which is less when a signal came.
uint64_t os_sleep(uint64_t duration_ns);

uint32_t os_process_id(void);
uint32_t os_thread_id(void);
bool os_thread_has_ended(uint32_t pid, uint32_t tid);
void os_thread_name(char name[WIRE_NAME_BYTES]);

// Returns the mask to give to os_restore_signals().
uint64_t os_block_signals(void);
void os_restore_signals(uint64_t mask);
bool os_is_on_signal_stack(void);

// 0 for one that the kernel did not give.
uintptr_t os_auxiliary_value(unsigned long type);
uint64_t os_main_stack_limit_bytes(void);
