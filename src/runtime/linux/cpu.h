// What is the same on each of Linux's CPUs.
#pragma once

#include "wire/linux/call.h"

#include <elf.h>

#ifdef __aarch64__
#include "runtime/linux/cpu_aarch64.h"
#else
#include "runtime/linux/cpu_x86_64.h"
#endif

enum { CPU_HOME_WORDS = 0 };

// From the thread pointer to the tid in glibc's descriptor of the thread.
extern INTERNAL ptrdiff_t cpu_tid_offset;

ALWAYS_INLINE uint32_t cpu_thread_mark(uintptr_t thread_pointer) {
    return *(const uint32_t *)((const char *)thread_pointer + cpu_tid_offset);
}

static inline uintptr_t page_of(uintptr_t address) {
    return address & ~(uintptr_t)(CPU_PAGE_BYTES - 1);
}

ALWAYS_INLINE bool cpu_may_have_stack_top(uintptr_t address) {
    (void)address;
    return true;
}
