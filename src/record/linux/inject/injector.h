// Puts the runtime into static programs, which have no loader to preload it. A thread of ours
// traces the thread that will start such a program, from just before its exec until the runtime is
// in place. One thread uses an injector.
#pragma once

#include "record/linux/image/run_state.h"

struct injection;

// Set the first; the rest starts as zeros.
struct injector {
    struct run_state *run;
    char *runtime_path;
    ARRAY(struct injection *) injections;
};

void injector_free(struct injector *injector);

// Says beforehand why a static executable cannot be recorded.
bool injector_check(const struct injector *injector, const char *path, struct error *err);

// The thread waits for us, and will then exec the program or spawn it. `inner_tid` is its id as it
// sees it, or 0 for the process's first. A failure after this has returned is noted in the run.
bool injector_expect(struct injector *injector, pid_t pid, uint32_t inner_tid, const char *program,
                     struct error *err);
// The program has not started after all. The thread is no longer traced when this returns.
void injector_cancel(struct injector *injector, pid_t pid, uint32_t inner_tid);
