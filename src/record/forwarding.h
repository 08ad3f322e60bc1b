// Sends one process image's records to a collector, from a thread of the recorder's.
#pragma once

#include "base/error.h"
#include "runtime/send/pump.h"

struct forwarding;

// Before the program starts. It tries to connect once; `*absence` is then empty, or says why that
// failed. It fails itself only when trying again could not help.
struct forwarding *forwarding_create(const char *collector, struct error *absence,
                                     struct error *err);
// These two accept NULL. The first waits for the thread, if that still runs.
void forwarding_stop(struct forwarding *forwarding);
void forwarding_destroy(struct forwarding *forwarding);

// Once the program has the pool. The view is borrowed. The caller then aims the pump's monitor at
// the process, and starts it.
struct pump *forwarding_prepare(struct forwarding *forwarding, const struct pool_view *view);
bool forwarding_start(struct forwarding *forwarding, const struct stamp_clock *clock,
                      struct wire_run run, const char *const *arguments, struct error *err);
// Once the process has ended. It fails when nothing reached the collector. `*remark` is empty, or
// says what did not.
bool forwarding_end(struct forwarding *forwarding, enum ending ending, int status,
                    struct error *remark, struct error *err);
