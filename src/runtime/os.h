// What the runtime asks of the operating system. Nothing here allocates, takes a lock, changes
// errno or can be cancelled.
#pragma once

#include "wire/pool.h"
#include "wire/records.h"
#include "wire/system.h"

// Before each recording.
enum pool_problem os_prepare(bool is_new_process);
// libc's flag for "there is one thread", or NULL.
const char *os_lone_thread_flag(void);

// The system clears the recorder's mark when it dies, or else os_check_recorder() does.
bool os_sees_recorder(const struct pool_settings *settings);
void os_check_recorder(struct pool_settings *settings);

// As system_map(), but a forked child sees zeros where the kernel can arrange that.
void *os_map_wiped_on_fork(size_t size_bytes);
bool os_is_readable(uintptr_t address);

// Returns how long it slept, which is less when a signal came.
uint64_t os_sleep(uint64_t duration_ns);

uint32_t os_process_id(void);
uint32_t os_thread_id(void);
// The same, but a vfork child acts as the thread that it came from.
uint32_t os_acting_thread_id(void);
bool os_thread_has_ended(uint32_t pid, uint32_t tid);
void os_thread_name(char name[WIRE_NAME_BYTES]);

// Returns the mask to give to os_restore_signals().
uint64_t os_block_signals(void);
void os_restore_signals(uint64_t mask);
bool os_is_on_signal_stack(void);
