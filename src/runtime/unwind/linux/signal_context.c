#include "runtime/unwind/linux/signal_context.h"

#ifdef __x86_64__

void signal_context_read(const mcontext_t *saved, uintptr_t registers[CPU_REGISTER_COUNT]) {
    static const uint8_t places[CPU_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < CPU_REGISTER_COUNT; i++)
        registers[i] = (uintptr_t)saved->gregs[places[i]];
}

static const char NAMES[CPU_REGISTER_COUNT][4] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                                  "rbp", "",    "r8",  "r9",  "r10", "r11",
                                                  "r12", "r13", "r14", "r15"};

bool signal_context_fault_address(const mcontext_t *saved, uintptr_t *address) {
    enum { TRAP_PAGE_FAULT = 14 };
    *address = (uintptr_t)saved->gregs[REG_CR2];
    return saved->gregs[REG_TRAPNO] == TRAP_PAGE_FAULT;
}

#else

void signal_context_read(const mcontext_t *saved, uintptr_t registers[CPU_REGISTER_COUNT]) {
    for (size_t i = 0; i < CPU_STACK_REGISTER; i++)
        registers[i] = saved->regs[i];
    registers[CPU_STACK_REGISTER] = saved->sp;
    registers[CPU_CODE_REGISTER] = saved->pc;
}

static const char NAMES[CPU_REGISTER_COUNT][4] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",
    "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19",
    "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28"};

bool signal_context_fault_address(const mcontext_t *saved, uintptr_t *address) {
    *address = saved->fault_address;
    return *address != 0;
}

#endif

const char *signal_context_register_name(size_t number) {
    return *NAMES[number] ? NAMES[number] : NULL;
}
