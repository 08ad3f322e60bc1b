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
    struct patched_module *module;
    uintptr_t start_addr, end_addr;
    uint32_t heap; // Its number; 0 for malloc.
    enum patch_role role;
    bool is_passed_on; // It is patched, and not recorded.
    bool is_malloc;    // Which a snapshot takes any call for that has left no hint.
    struct hook_arguments arguments;
    struct entry_point entry; // On malloc's heap.
};

enum { SITE_STRETCH_BITS = 8, SITE_STRETCH_COUNT = 2048 };

static inline size_t site_stretch_of(uintptr_t address) {
    return (address >> SITE_STRETCH_BITS) % SITE_STRETCH_COUNT;
}

// Neither it nor its code is ever unmapped, since a thread may be in there for any length of time.
// It is used again when the same module comes back to the same place.
struct patched_module {
    struct patched_module *next;
    atomic_bool is_active;
    uintptr_t start_addr, end_addr;
    uint64_t plan_hash;
    uintptr_t slots_addr;
    bool has_site[SITE_STRETCH_COUNT]; // Saves most calls a search of the sites.
    atomic_bool has_warned;
    char warning_on_use[PATCH_WARNING_BYTES];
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
// These three call the function. Each makes a frame, with the site as its first word, and the
// function returns to the address that follows.
INTERNAL uintptr_t site_call_with_words(const struct site *site, const uintptr_t arguments[6]);
INTERNAL uintptr_t site_call_directly(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                                      uintptr_t e, const struct site *site);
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

static inline bool site_is_own_return(uintptr_t return_addr) {
    return return_addr == (uintptr_t)site_return_with_words ||
           return_addr == (uintptr_t)site_return_exactly;
}

// An allocator builds its functions on each other, and only the program's call is an event. A call
// is an inner one if another function of the same heap has made it, or has jumped here in place of
// returning to us. That takes no state, so neither an exception nor a longjmp can confuse it.
bool site_is_inner_call(const struct site *site, struct caller caller);

ALWAYS_INLINE bool site_takes_call(const struct site *site, struct caller caller) {
    uintptr_t return_addr = *caller.return_slot;
    bool may_be_inner =
        site->module->has_site[site_stretch_of(return_addr - 1)] || site_is_own_return(return_addr);
    // Relaxed: a call that races with a detach may fall on either side of it.
    return atomic_load_explicit(&site->module->is_active, memory_order_relaxed) &&
           !site->is_passed_on && (LIKELY(!may_be_inner) || !site_is_inner_call(site, caller));
}

// Marks a frame as that of a call of malloc's heap. An exception leaves the thread's note of it
// behind.
#define SITE_FRAME_MARK UINT64_C(0x5be1a110c8ed5173)

// Whether this thread is inside a patched function of malloc's heap.
bool site_is_in_allocator(struct caller caller);

// What a stub may jump to in the place of site_enter, if the function's callers rely on no more
// than the ABI. NULL for an entry that has no such way.
void *site_quick_way(const struct entry_point *entry);

// For a function with a heap of its own.
void site_record_hook(const struct site_call *call);
void site_hooks_after_fork(void);
