// The aarch64 facts that the runtime depends on.
#pragma once

#include <signal.h>
#include <string.h>
#include <ucontext.h>

// A function saves its return address anywhere in its frame.
#define CPU_HAS_GAPS 1

// DWARF's register numbers. The last one holds the place in the code.
enum { CPU_FRAME_REGISTER = 29, CPU_RETURN_REGISTER = 30, CPU_STACK_REGISTER = 31 };
enum { CPU_CODE_REGISTER = 32, CPU_REGISTER_COUNT = 33, CPU_CODE_ALIGNMENT_BITS = 2 };

// Unless a program asks for more.
#define CPU_ADDRESS_SPACE_BYTES (UINT64_C(1) << 48)

static inline bool cpu_relocation_is_pointer(uint64_t type) {
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

struct caller {
    const uintptr_t *return_slot;
    uintptr_t frame_register;
    size_t gap_bytes;
};

#ifdef __clang__
#define CPU_STACK_AT_ENTRY() __builtin_sponentry()
#else
#define CPU_STACK_AT_ENTRY() __builtin_dwarf_cfa()
#endif

// It makes the compiler give the function a frame pointer. The local, whose address escapes, keeps
// it from a tail call, which would give up the return slot.
#define CALLER() cpu_caller_of(__builtin_frame_address(0), CPU_STACK_AT_ENTRY(), &(char){0})

ALWAYS_INLINE struct caller cpu_caller_of(const uintptr_t *frame, const void *stack_at_entry,
                                          const char *local) {
    __asm__ volatile("" : : "r"(local) : "memory");
    return (struct caller){.return_slot = frame + 1,
                           .frame_register = frame[0],
                           .gap_bytes = (uintptr_t)stack_at_entry - (uintptr_t)(frame + 2)};
}

ALWAYS_INLINE size_t caller_gap_bytes(struct caller caller) {
    return caller.gap_bytes;
}

// xpaclri, which does nothing on a CPU that cannot sign.
ALWAYS_INLINE uintptr_t cpu_plain_address(uintptr_t return_addr) {
    __asm__("mov x30, %0\n\t"
            "hint #7\n\t"
            "mov %0, x30"
            : "+r"(return_addr)
            :
            : "x30");
    return return_addr;
}

ALWAYS_INLINE uintptr_t cpu_thread_pointer(void) {
    uintptr_t pointer;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
    return pointer;
}

ALWAYS_INLINE void cpu_prefetch_for_writing(const void *address) {
    __builtin_prefetch(address, 1);
}

// The body of a function (context, function, stack top) that calls function(context) on that stack.
#define CPU_CALL_ON_STACK                                                                          \
    "stp x29, x30, [sp, #-16]!\n"                                                                  \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset x29, -16\n"                                                                       \
    ".cfi_offset x30, -8\n"                                                                        \
    "mov x29, sp\n"                                                                                \
    ".cfi_def_cfa_register x29\n"                                                                  \
    "mov sp, x2\n"                                                                                 \
    "blr x1\n"                                                                                     \
    "mov sp, x29\n"                                                                                \
    "ldp x29, x30, [sp], #16\n"                                                                    \
    ".cfi_def_cfa sp, 0\n"                                                                         \
    ".cfi_restore x29\n"                                                                           \
    ".cfi_restore x30\n"                                                                           \
    "ret\n"

// Stores the registers that survive calls, and the address of this place.
ALWAYS_INLINE void cpu_capture_registers(uintptr_t registers[CPU_REGISTER_COUNT]) {
    __asm__ volatile("stp x19, x20, [%0, #19*8]\n\t"
                     "stp x21, x22, [%0, #21*8]\n\t"
                     "stp x23, x24, [%0, #23*8]\n\t"
                     "stp x25, x26, [%0, #25*8]\n\t"
                     "stp x27, x28, [%0, #27*8]\n\t"
                     "stp x29, x30, [%0, #29*8]\n\t"
                     "mov x16, sp\n\t"
                     "adr x17, .\n\t"
                     "stp x16, x17, [%0, #31*8]"
                     :
                     : "r"(registers)
                     : "x16", "x17", "memory");
}

bool os_is_readable(uintptr_t address); // NOLINT(readability-redundant-declaration)

// For code that returns from a signal handler and has no unwind information: where the kernel put
// the registers, counted from the stack pointer; otherwise 0. They are in DWARF's order.
static inline size_t cpu_signal_registers_offset(uintptr_t return_addr) {
    static const uint32_t code[] = {0xd2801168, 0xd4000001}; // mov x8, #139; svc #0
    return return_addr % sizeof *code == 0 && os_is_readable(return_addr) &&
                   os_is_readable(return_addr + sizeof *code) &&
                   memcmp((const void *)return_addr, code, sizeof code) == 0
               ? sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs)
               : 0;
}

// Linkers give their stubs no unwind information. A signal can still interrupt one, and then the
// return address is in its register: a stub ends in `br x17`, and saves nothing.
static inline bool cpu_is_in_stub(uintptr_t pc) {
    enum { MOST_INSTRUCTIONS = 6 };
    static const uint32_t jump = 0xd61f0220;
    for (size_t i = 0; pc % sizeof jump == 0 && i < MOST_INSTRUCTIONS; i++, pc += sizeof jump)
        if (os_is_readable(pc) && *(const uint32_t *)pc == jump)
            return true;
    return false;
}
