// Answers one process image's questions about its modules, on a thread of its own, since the
// program waits for each answer.
#pragma once

#include "base/error.h"
#include "wire/patch_plan.h"

#include <sys/types.h>

struct patcher;
struct patch_server;

struct patch_server_start {
    struct patcher *patcher;
    struct patch_exchange *exchange;
    pid_t pid;
    // Gets a warning if a hook's function is in none of the modules that the process starts with.
    // May be NULL.
    void (*on_missing_hook)(void *context, const struct error *warning);
    void *context;
};

// Before the process gets its pool.
bool patch_server_start(struct patch_server **server, const struct patch_server_start *start,
                        struct error *err);
// Accepts NULL.
void patch_server_stop(struct patch_server *server);

// For a process that has been attached to, whose threads these stop for a moment. The first comes
// after it has joined, and the second before it is left.
bool patch_server_write_jumps(struct patch_server *server, struct error *err);
bool patch_server_remove_jumps(struct patch_server *server, struct error *err);
