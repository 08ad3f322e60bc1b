// What the kernel saves of a thread when it delivers a signal, and the stack that this leads to.
#pragma once

#include "runtime/cpu.h"
#include "runtime/unwind/stack_frame.h"

#include <ucontext.h>

// In DWARF's order.
void signal_context_read(const mcontext_t *saved, uintptr_t registers[CPU_REGISTER_COUNT]);
// NULL for those that hold a place in the code or on the stack.
const char *signal_context_register_name(size_t number);
// That of the thread's last page fault to raise a signal. False if it has had none.
bool signal_context_fault_address(const mcontext_t *saved, uintptr_t *address);

// These two are in unwinder_full.c.

// Like unwinder_walk_with_all_registers(), from the instruction that the signal interrupted.
size_t unwinder_walk_from_signal(struct walked_frame *walked, size_t capacity,
                                 const uintptr_t registers[CPU_REGISTER_COUNT]);
// If the registers are of code in a signal handler, makes them those of what that interrupted.
void unwinder_leave_handler(uintptr_t registers[CPU_REGISTER_COUNT]);
