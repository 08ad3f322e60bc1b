// Writes the records of a crash: its signal, its stack, and the registers that hold addresses.
#pragma once

#include <signal.h>

// From a signal handler, with the handler's own arguments. It needs little of that stack.
void crash_record(int number, const siginfo_t *cause, const ucontext_t *context);
