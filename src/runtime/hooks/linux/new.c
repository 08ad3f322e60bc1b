// C++'s operator new and operator delete, under their mangled names.
//
// A C++ library's operators are wrappers around malloc, whose hooks record the block; these only
// say what size the program asked for. An allocator's own operators are recorded here.
#include "runtime/hooks/linux/hooks.h"
#include "runtime/linux/hints.h"

#include <stdlib.h>

// X(symbol, whether the second parameter is an alignment, name)
#define NEW_OPERATORS(X)                                                                           \
    X(_Znwm, false, "operator new(unsigned long)")                                                 \
    X(_Znam, false, "operator new[](unsigned long)")                                               \
    X(_ZnwmRKSt9nothrow_t, false, "operator new(unsigned long, std::nothrow_t const&)")            \
    X(_ZnamRKSt9nothrow_t, false, "operator new[](unsigned long, std::nothrow_t const&)")          \
    X(_ZnwmSt11align_val_t, true, "operator new(unsigned long, std::align_val_t)")                 \
    X(_ZnamSt11align_val_t, true, "operator new[](unsigned long, std::align_val_t)")               \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true,                                                    \
      "operator new(unsigned long, std::align_val_t, std::nothrow_t const&)")                      \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true,                                                    \
      "operator new[](unsigned long, std::align_val_t, std::nothrow_t const&)")

#define DELETE_OPERATORS(X)                                                                        \
    X(_ZdlPv)                                                                                      \
    X(_ZdaPv)                                                                                      \
    X(_ZdlPvm)                                                                                     \
    X(_ZdaPvm)                                                                                     \
    X(_ZdlPvRKSt9nothrow_t)                                                                        \
    X(_ZdaPvRKSt9nothrow_t)                                                                        \
    X(_ZdlPvSt11align_val_t)                                                                       \
    X(_ZdaPvSt11align_val_t)                                                                       \
    X(_ZdlPvmSt11align_val_t)                                                                      \
    X(_ZdaPvmSt11align_val_t)                                                                      \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                         \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

// Every form takes at most three arguments, all in registers, so one signature passes on any.
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

struct next_operator {
    void *function;
    bool is_allocator; // It does not get its memory from malloc.
};

// For a weak reference that was bound to a hook before the hook could be withdrawn.
static void *new_without_library(size_t size, size_t second, size_t third) {
    (void)second;
    (void)third;
    return malloc(size);
}

static void delete_without_library(void *block, size_t second, size_t third) {
    (void)second;
    (void)third;
    free(block);
}

struct missing {
    const char *symbols[LOADER_MOST_WITHDRAWN];
    size_t count;
};

static void find_next(struct next_operator *next, const char *symbol, void *hook, void *fallback,
                      struct missing *missing) {
    struct definition found = variant_find_next(symbol, hook);
    if (!found.module) {
        missing->symbols[missing->count++] = symbol;
        *next = (struct next_operator){.function = fallback, .is_allocator = false};
        return;
    }
    *next = (struct next_operator){.function = found.address,
                                   .is_allocator = !loader_imports(found.module, "malloc") &&
                                                   !loader_imports(found.module, "free")};
}

ALWAYS_INLINE new_function *function_of(struct next_operator *next) {
    if (UNLIKELY(!next->function))
        variant_start();
    return (new_function *)next->function;
}

// The C++ library asks malloc for at least one byte, rounded up to the alignment.
SLOW_PATH static void note_padding(size_t size, size_t alignment) {
    struct thread *thread = thread_current();
    size_t padded_size = ((size ? size : 1) + alignment - 1) & ~(alignment - 1);
    if (thread && padded_size != size) {
        thread->notes.asked_size = size;
        thread->notes.padded_size = padded_size;
        thread->notes.awaits_retry = false;
    }
}

__attribute__((noinline)) static void *record_new(size_t size, size_t second, size_t third,
                                                  new_function *function) {
    struct thread *thread = hooks_before_allocating();
    return hooks_after_allocating(thread, CALLER(), function(size, second, third), size);
}

__attribute__((noinline)) static void record_delete(void *block, size_t second, size_t third,
                                                    delete_function *function) {
    struct thread *thread = hooks_before_freeing(CALLER(), block);
    function(block, second, third);
    hooks_after_freeing(thread);
}

// Every path ends in a tail call, so these leave no frame to walk.
#define DEFINE_NEW(symbol, is_aligned, name)                                                       \
    static struct next_operator next##symbol;                                                      \
    HOOK_LINKAGE new_function HOOK(symbol);                                                        \
    void *HOOK(symbol)(size_t size, size_t second, size_t third) {                                 \
        new_function *function = function_of(&next##symbol);                                       \
        hints_note_function((uintptr_t)__builtin_return_address(0), name);                         \
        if (next##symbol.is_allocator)                                                             \
            return record_new(size, second, third, function);                                      \
        if ((is_aligned) || size == 0)                                                             \
            note_padding(size, (is_aligned) ? second : 1);                                         \
        return function(size, second, third);                                                      \
    }

#define DEFINE_DELETE(symbol)                                                                      \
    static struct next_operator next##symbol;                                                      \
    HOOK_LINKAGE delete_function HOOK(symbol);                                                     \
    void HOOK(symbol)(void *block, size_t second, size_t third) {                                  \
        delete_function *function = (delete_function *)(void *)function_of(&next##symbol);         \
        if (next##symbol.is_allocator)                                                             \
            record_delete(block, second, third, function);                                         \
        else                                                                                       \
            function(block, second, third);                                                        \
    }

#define FIND_NEW(symbol, is_aligned, name)                                                         \
    find_next(&next##symbol, #symbol, HOOK(symbol), new_without_library, &missing);
#define FIND_DELETE(symbol)                                                                        \
    find_next(&next##symbol, #symbol, HOOK(symbol), delete_without_library, &missing);

NEW_OPERATORS(DEFINE_NEW)
DELETE_OPERATORS(DEFINE_DELETE)

void hooks_new_start(void) {
    struct missing missing = {0};
    NEW_OPERATORS(FIND_NEW)
    DELETE_OPERATORS(FIND_DELETE)
    // Plugins that bring their own operators must get those, as they would without us.
    if (VARIANT_IS_PRELOADED)
        loader_withdraw_together(missing.symbols, missing.count);
}
