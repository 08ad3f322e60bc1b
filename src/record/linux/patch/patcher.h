// Makes the plan for any module of any process of one run. Any thread may use it.
#pragma once

#include "record/hook_list.h"
#include "symbols/search/mapped_module.h"
#include "symbols/search/symbol_places.h"

struct patcher;

// It borrows both.
struct patcher *patcher_create(const hook_list *hooks, const struct symbol_places *places);
// Accepts NULL.
void patcher_destroy(struct patcher *patcher);

bool patcher_has_hooks(const struct patcher *patcher);

struct plan_request {
    struct mapped_module module;
    bool is_executable, is_interposed;
    const struct patch_entry *entries;
    size_t entry_count;
};

// With hooks, the thread needs a stack of DEMANGLE_STACK_BYTES.
void patcher_plan(struct patcher *patcher, const struct plan_request *request,
                  struct patch_plan *plan);

// Fails if a hook's function has been in no module so far, and then lists the nearest names.
bool patcher_check_hooks(struct patcher *patcher, struct error *err);

// For a program that has not started: whether its malloc can be found, or a hook names a function
// of it.
bool patcher_finds_allocator(struct patcher *patcher, const char *path);
