// A system call that returns -errno on failure. Unlike libc's wrappers it leaves errno alone, is no
// cancellation point and cannot be interposed.
#pragma once

#include "wire/compiler.h"

#include <elf.h>
#include <sys/syscall.h>

#define SYSCALL(number, ...) system_call(number, (const long[6]){__VA_ARGS__})

#if defined(__x86_64__)

#define SYSTEM_CPU "x86-64"
#define SYSTEM_ELF_MACHINE EM_X86_64

ALWAYS_INLINE long system_call(long number, const long arguments[6]) {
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

#elif defined(__aarch64__)

#define SYSTEM_CPU "aarch64"
#define SYSTEM_ELF_MACHINE EM_AARCH64

ALWAYS_INLINE long system_call(long number, const long arguments[6]) {
    register long call __asm__("x8") = number;
    register long first __asm__("x0") = arguments[0];
    register long second __asm__("x1") = arguments[1];
    register long third __asm__("x2") = arguments[2];
    register long fourth __asm__("x3") = arguments[3];
    register long fifth __asm__("x4") = arguments[4];
    register long sixth __asm__("x5") = arguments[5];
    __asm__ volatile("svc #0"
                     : "+r"(first)
                     : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
    return first;
}

#else
#error "on Linux, memtrace needs x86-64 or aarch64; docs/reference/firmware.md covers other targets"
#endif
