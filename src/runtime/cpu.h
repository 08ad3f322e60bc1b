// What the runtime knows of the CPU and of its calling convention. Each of these defines:
//
//   struct caller, CALLER()    Where a hook or an API function was called from. For use in that
//                              function itself, and valid until it returns.
//   caller_gap_bytes()         A frame's gap lies between its return address and its caller's stack
//   CPU_HAS_GAPS               pointer. On x86-64 there is none.
//   CPU_HOME_WORDS             How far above its return address a function may save registers.
//   CPU_CODE_ALIGNMENT_BITS    The low bits that are 0 in every return address.
//   cpu_plain_address()        A return address without its signature.
//   cpu_thread_pointer()       Differs between threads that are alive...
//   cpu_thread_mark()          ...and this between those that had the same pointer.
//   cpu_may_have_stack_top()   False if the thread is known to be on a stack with another top.
//   cpu_prefetch_for_writing()
#pragma once

#include "wire/compiler.h"

#include <stdbool.h>
#include <stddef.h>

// The smallest page; a system's may be larger.
enum { CPU_PAGE_BYTES = 4096 };

#ifdef _WIN32
#include "runtime/windows/cpu.h"
#else
#include "runtime/linux/cpu.h"
#endif

// For a record that is to have no stack.
#define NO_CALLER ((struct caller){0})
