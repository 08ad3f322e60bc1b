// Stands in for x86_64/.
#include "runtime/patch/patches.h"

void patches_replace(const char *name, void *hook, void **next) {
    (void)name, (void)hook, (void)next;
}

bool patches_start(bool has_run_constructors) {
    (void)has_run_constructors;
    return false;
}

void patches_stop(void) {}

void patches_after_fork(void) {}

void patches_add_module(const struct link_map *link) {
    (void)link;
}

void patches_remove_module(uintptr_t start_addr) {
    (void)start_addr;
}

bool patches_is_allocator_call(struct caller caller) {
    (void)caller;
    return false;
}
