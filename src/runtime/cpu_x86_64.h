// The x86-64 facts that the runtime depends on.
#pragma once

#include "runtime/compiler.h"

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

// DWARF's register numbers.
enum { CPU_FRAME_REGISTER = 6, CPU_STACK_REGISTER = 7, CPU_RETURN_REGISTER = 16 };
enum { CPU_REGISTER_COUNT = 17, CPU_PAGE_BYTES = 4096 };

// Without five-level paging, which a program has to ask for.
#define CPU_ADDRESS_SPACE_BYTES (UINT64_C(1) << 47)

// Where glibc before 2.34, which does not publish it, keeps the tid in a thread's descriptor.
enum { CPU_OLD_GLIBC_TID_OFFSET = 0x2d0 };

static inline uintptr_t page_of(uintptr_t address) {
    return address & ~(uintptr_t)(CPU_PAGE_BYTES - 1);
}

static inline bool cpu_relocation_is_pointer(uint64_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

// Where a hook was called from.
struct caller {
    const uintptr_t *return_slot;
    uintptr_t frame_register;
};

// For use in the hook itself; it makes the compiler give that function a frame pointer.
#define CALLER() cpu_caller_of(__builtin_frame_address(0))

ALWAYS_INLINE struct caller cpu_caller_of(const uintptr_t *frame) {
    return (struct caller){frame + 1, frame[0]};
}

// glibc's descriptor of this thread, which is also its pthread_t.
ALWAYS_INLINE uintptr_t cpu_thread_pointer(void) {
    uintptr_t pointer;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

ALWAYS_INLINE void cpu_prefetch_for_writing(const void *address) {
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}

// Stores the registers that survive calls, and the address of this place in the return register.
ALWAYS_INLINE void cpu_capture_registers(uintptr_t registers[CPU_REGISTER_COUNT]) {
    __asm__ volatile("mov %%rbx, 3*8(%0)\n\t"
                     "mov %%rbp, 6*8(%0)\n\t"
                     "mov %%rsp, 7*8(%0)\n\t"
                     "mov %%r12, 12*8(%0)\n\t"
                     "mov %%r13, 13*8(%0)\n\t"
                     "mov %%r14, 14*8(%0)\n\t"
                     "mov %%r15, 15*8(%0)\n\t"
                     "lea 0(%%rip), %%rax\n\t"
                     "mov %%rax, 16*8(%0)"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

// Returns -errno on failure. Unlike libc's wrappers it leaves errno alone, is no cancellation
// point and cannot be interposed.
ALWAYS_INLINE long cpu_syscall(long number, const long arguments[6]) {
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]),
                       "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return result;
}

#define SYSCALL(number, ...) cpu_syscall(number, (const long[6]){__VA_ARGS__})
