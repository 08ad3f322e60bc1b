// x86-64 under Windows' calling convention.
#pragma once

#include <intrin.h>

#define CPU_HAS_GAPS 0

enum { CPU_HOME_WORDS = 4, CPU_CODE_ALIGNMENT_BITS = 0 };
// In a thread's environment block.
enum { CPU_STACK_BASE_OFFSET = 0x08, CPU_STACK_LIMIT_OFFSET = 0x10, CPU_SELF_OFFSET = 0x30 };

struct caller {
    const uintptr_t *return_slot;
    uintptr_t frame_register;
};

// No compiler here tells the caller's frame register, so this unwinds to it. Before the first
// recording it gives zeros.
#define CALLER() cpu_caller()
struct caller cpu_caller(void);

ALWAYS_INLINE size_t caller_gap_bytes(struct caller caller) {
    (void)caller;
    return 0;
}

ALWAYS_INLINE uintptr_t cpu_plain_address(uintptr_t return_addr) {
    return return_addr;
}

#ifdef _MSC_VER
#define CPU_READ_THREAD_BLOCK(offset, word) ((word) = __readgsqword(offset))
#define CPU_PREFETCH(address) _m_prefetchw((void *)(address))
#else
#define CPU_READ_THREAD_BLOCK(offset, word)                                                        \
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(word) : "i"(offset))
#define CPU_PREFETCH(address) __builtin_prefetch(address, 1)
#endif

ALWAYS_INLINE uintptr_t cpu_thread_pointer(void) {
    uintptr_t pointer;
    CPU_READ_THREAD_BLOCK(CPU_SELF_OFFSET, pointer);
    return pointer;
}

// Of the calling thread. Its id will not do, since the next thread often gets that too.
uint32_t cpu_thread_mark(uintptr_t thread_pointer);

// Each fiber has its own.
ALWAYS_INLINE uintptr_t cpu_stack_top(void) {
    uintptr_t base;
    CPU_READ_THREAD_BLOCK(CPU_STACK_BASE_OFFSET, base);
    return base - sizeof base;
}

ALWAYS_INLINE uintptr_t cpu_stack_bottom(void) {
    uintptr_t limit;
    CPU_READ_THREAD_BLOCK(CPU_STACK_LIMIT_OFFSET, limit);
    return limit;
}

ALWAYS_INLINE bool cpu_may_have_stack_top(uintptr_t address) {
    return address == cpu_stack_top();
}

ALWAYS_INLINE void cpu_prefetch_for_writing(const void *address) {
    CPU_PREFETCH(address);
}
