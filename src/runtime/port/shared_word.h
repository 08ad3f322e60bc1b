// A word that threads and interrupts use without the lock.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// A Cortex-M0 and a RISC-V without the A extension have no atomic instructions, and compilers call
// a library for them that firmware lacks. On one such core, it is enough to mask interrupts.
#if defined(__ARM_ARCH_6M__)
#define MASK_INTERRUPTS "mrs %0, primask\n cpsid i"
#define RESTORE_INTERRUPTS "msr primask, %0"
#elif defined(__riscv) && !defined(__riscv_atomic)
// csrrci and csrs on the bit MIE of mstatus, spelt so that the assembler does not ask for Zicsr.
#define MASK_INTERRUPTS ".insn i 0x73, 7, %0, x8, 0x300\n andi %0, %0, 8"
#define RESTORE_INTERRUPTS ".insn i 0x73, 2, x0, %0, 0x300"
#endif

#ifdef MASK_INTERRUPTS

typedef volatile uint32_t shared_word;

static inline uint32_t shared_load(shared_word *word) {
    uint32_t value = *word;
    atomic_signal_fence(memory_order_seq_cst);
    return value;
}

static inline void shared_store(shared_word *word, uint32_t value) {
    atomic_signal_fence(memory_order_seq_cst);
    *word = value;
}

static inline bool shared_replace(shared_word *word, uint32_t expected, uint32_t value) {
    uintptr_t mask;
    __asm__ volatile(MASK_INTERRUPTS : "=r"(mask) : : "memory");
    bool is_same = *word == expected;
    if (is_same)
        *word = value;
    __asm__ volatile(RESTORE_INTERRUPTS : : "r"(mask) : "memory");
    return is_same;
}

#else

typedef _Atomic uint32_t shared_word;

static inline uint32_t shared_load(shared_word *word) {
    return atomic_load(word);
}

static inline void shared_store(shared_word *word, uint32_t value) {
    atomic_store(word, value);
}

static inline bool shared_replace(shared_word *word, uint32_t expected, uint32_t value) {
    return atomic_compare_exchange_strong(word, &expected, value);
}

#endif
