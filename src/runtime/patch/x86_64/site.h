// A patched function, and the way of a call through it:
//
//   function -> stub -> site_enter -> site_record() -> site_call_*() -> trampoline -> function
//
// A compiler that sees all of a function lets its callers keep values in any register that it does
// not touch. So site_enter saves each one that C code may change, and puts them back afterwards.
#pragma once

#include "runtime/hooks/entry_points.h"
#include "wire/patch_plan.h"

struct site {
    uintptr_t trampoline_addr; // First, for thunks.c.
    const struct patched_module *module;
    uintptr_t start_addr, end_addr;
    uint32_t heap; // Its number; 0 for malloc.
    enum patch_role role;
    bool is_passed_on; // It is patched, and not recorded.
    struct hook_arguments arguments;
    struct entry_point entry; // On malloc's heap.
};

// Neither it nor its code is ever unmapped, since a thread may be in there for any length of time.
// It is used again when the same module comes back to the same place.
struct patched_module {
    struct patched_module *next;
    atomic_bool is_active;
    uintptr_t start_addr, end_addr;
    uint64_t plan_hash;
    uintptr_t slots_addr;
    size_t site_count;
    struct site sites[]; // By address.
};

struct site_registers {
    uintptr_t arguments[6];
    uintptr_t rax, r10, r11, unused;
    _Alignas(16) uint8_t vectors[16][16];
};

// An entry's call, with what is needed to pass it on.
struct site_call {
    struct entry_call call;
    const struct site *site;
    struct site_registers *registers;
};

// A function of unknown signature may have this many words of arguments on the stack.
enum { SITE_STACK_WORDS = 32 };

// From thunks.c. A stub jumps to the first with a frame made, and with its site pushed.
INTERNAL void site_enter(void);
// These two call the function. Each makes a frame, with the site as its first word, and the
// function returns to the address that follows.
INTERNAL uintptr_t site_call_with_words(const struct site *site, const uintptr_t arguments[6]);
extern INTERNAL const char site_return_with_words[];
// It has the registers as they came, and they become what it leaves in them.
INTERNAL void site_call_exactly(const struct site *site, struct site_registers *registers,
                                const uintptr_t *stack_words, size_t stack_word_count);
extern INTERNAL const char site_return_exactly[];

// `frame` is the stub's. Returns false if it has not made the call, which is then made with no
// frame of ours in between.
INTERNAL bool site_record(const struct site *site, struct site_registers *registers,
                          const uintptr_t *frame);

// The site whose function holds the address, or NULL.
const struct site *site_at(const struct patched_module *module, uintptr_t address);
// Whether this thread is inside a patched function of malloc's heap.
bool site_is_in_allocator(struct caller caller);

// For a function with a heap of its own.
void site_record_hook(const struct site_call *call);
