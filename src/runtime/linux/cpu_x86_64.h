// The x86-64 facts that the runtime depends on.
#pragma once

#define CPU_HAS_GAPS 0

// DWARF's register numbers. The last one holds the place in the code.
enum { CPU_FRAME_REGISTER = 6, CPU_STACK_REGISTER = 7, CPU_RETURN_REGISTER = 16 };
enum { CPU_CODE_REGISTER = 16, CPU_REGISTER_COUNT = 17, CPU_CODE_ALIGNMENT_BITS = 0 };

// Without five-level paging, which a program has to ask for.
#define CPU_ADDRESS_SPACE_BYTES (UINT64_C(1) << 47)

static inline bool cpu_relocation_is_pointer(uint64_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

struct caller {
    const uintptr_t *return_slot;
    uintptr_t frame_register;
};

// It makes the compiler give that function a frame pointer.
#define CALLER() cpu_caller_of(__builtin_frame_address(0))

ALWAYS_INLINE struct caller cpu_caller_of(const uintptr_t *frame) {
    return (struct caller){.return_slot = frame + 1, .frame_register = frame[0]};
}

ALWAYS_INLINE size_t caller_gap_bytes(struct caller caller) {
    (void)caller;
    return 0;
}

ALWAYS_INLINE uintptr_t cpu_plain_address(uintptr_t return_addr) {
    return return_addr;
}

ALWAYS_INLINE uintptr_t cpu_thread_pointer(void) {
    uintptr_t pointer;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

ALWAYS_INLINE void cpu_prefetch_for_writing(const void *address) {
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}

// The body of a function (context, function, stack top) that calls function(context) on that stack.
#define CPU_CALL_ON_STACK                                                                          \
    "push %rbp\n"                                                                                  \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset %rbp, -16\n"                                                                      \
    "mov %rsp, %rbp\n"                                                                             \
    ".cfi_def_cfa_register %rbp\n"                                                                 \
    "mov %rdx, %rsp\n"                                                                             \
    "call *%rsi\n"                                                                                 \
    "leave\n"                                                                                      \
    ".cfi_def_cfa %rsp, 8\n"                                                                       \
    "ret\n"

// Stores the registers that survive calls, and the address of this place.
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

// For code that returns from a signal handler and has no unwind information: where the kernel put
// the registers, counted from the stack pointer; otherwise 0. Here glibc describes that code.
static inline size_t cpu_signal_registers_offset(uintptr_t return_addr) {
    (void)return_addr;
    return 0;
}

// Linkers give their stubs unwind information.
static inline bool cpu_is_in_stub(uintptr_t pc) {
    (void)pc;
    return false;
}
