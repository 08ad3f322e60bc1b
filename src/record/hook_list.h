// What `record --hook` and `--hook-file` ask for: HEAP:FUNCTION(ARGUMENTS).
#pragma once

#include "base/containers/array.h"
#include "base/error.h"
#include "wire/patch_plan.h"

enum { HOOKS_MOST = 256 };

// The name of the heap that the program's allocator has.
#define HOOK_MALLOC_HEAP "malloc"

struct hook {
    char *heap;
    char *function; // As written.
    char *module;   // NULL unless the function is written as MODULE+0xOFFSET.
    uint64_t offset;
    struct hook_arguments arguments;
};

typedef ARRAY(struct hook) hook_list;

bool hook_list_add(hook_list *hooks, const char *text, struct error *err);
// One on each line. A # begins a comment. `path` is for messages.
bool hook_list_add_lines(hook_list *hooks, const char *text, const char *path, struct error *err);
bool hook_list_add_file(hook_list *hooks, const char *path, struct error *err);
void hook_list_free(hook_list *hooks);
