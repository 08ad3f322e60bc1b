// The functions that the runtime writes into modules' import tables, in place of the real ones.
//
// An import is known by the address in it, whichever library name it was bound through.
#pragma once

#include "runtime/hooks/hook_calls.h"
#include "wire/windows/handover.h"

enum module_role {
    ROLE_RUNTIME = 0, // memtrace.dll.
    ROLE_KERNEL = 1,
    // Windows' own libraries share blocks with the kernel's, so their Heap calls would not pair up.
    ROLE_SYSTEM = 2,
    ROLE_CRT = 4, // msvcrt.dll or ucrtbase.dll, whose functions are hooked.
    ROLE_PROGRAM = 8,
    ROLES_ABOVE_KERNEL = ROLE_SYSTEM | ROLE_CRT | ROLE_PROGRAM,
};

struct system_hook {
    const char *name;
    any_function *hook;
    any_function **real;
    unsigned roles; // Of the modules that get it.
};

// Each file of hooks keeps the real functions in a struct called `next`.
#define SYSTEM_HOOK(name, hook, roles)                                                             \
    { #name, (any_function *)(hook), (any_function **)&next.name, roles }

// Each list ends with a NULL name.
extern const struct system_hook HEAP_HOOKS[], LOCAL_HOOKS[], PROCESS_HOOKS[], CHILD_HOOKS[];

// Before the first module. Hooks for memory, once wanted, stay.
void hooks_start(bool wants_memory);

// The module table calls these two under its lock.
enum module_role hooks_meet_module(HMODULE module, const char *path);
bool hooks_put_into(HMODULE module, enum module_role role);

// The hook that stands for a function in such a module, or NULL.
any_function *hooks_find(any_function *function, enum module_role role);

// For msvcrt.dll, which is the old one, or ucrtbase.dll. False if another copy is hooked already.
bool hooks_crt_meet(HMODULE module, bool is_old);
void hooks_crt_forget(HMODULE module);
any_function *hooks_crt_find(any_function *function);
// Whether the calling thread is inside a hooked function of a C runtime, which records the block.
bool hooks_crt_is_inside(const struct thread *thread);

// For combase.dll, which has CoTaskMemAlloc().
void hooks_com_meet(HMODULE module);
void hooks_com_forget(HMODULE module);
any_function *hooks_com_find(any_function *function, enum module_role role);

// From now on, each child is shown to that recorder before it runs, if the recorder wants it.
void hooks_follow_children(const struct handover *handover);

// The sender's own thread is not part of the program.
extern _Atomic DWORD hooks_ignored_thread;

ALWAYS_INLINE bool hooks_are_recording(void) {
    return tracer_is_recording() &&
           atomic_load_explicit(&tracer.records_malloc, memory_order_relaxed) &&
           GetCurrentThreadId() !=
               atomic_load_explicit(&hooks_ignored_thread, memory_order_relaxed);
}

// While this is on, a crash is told to the sender before the program's own filter sees it.
void hooks_watch_crashes(bool watches);
