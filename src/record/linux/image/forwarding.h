// Sends one process image's records to a collector, from a thread of the recorder's.
#pragma once

#include "base/error.h"
#include "record/linux/image/pool_host.h"
#include "record/linux/image/process_watch.h"
#include "record/linux/image/remote_snapshots.h"

struct forwarding;

// Before the program starts. It tries to connect once; `*absence` is then empty, or says why that
// failed. It fails itself only when trying again could not help.
struct forwarding *forwarding_create(const char *collector, struct error *absence,
                                     struct error *err);
void forwarding_destroy(struct forwarding *forwarding);

// Once the program has the pool. The host is borrowed. This fills in the snapshots' pump.
bool forwarding_start(struct forwarding *forwarding, struct pool_host *host,
                      const struct stamp_clock *clock, struct wire_run run,
                      const char *const *arguments, bool stands_for_run,
                      struct remote_snapshots_start snapshots, struct error *err);
// Once the process has ended. It fails when nothing reached the collector. `*remark` is empty, or
// says what did not.
bool forwarding_end(struct forwarding *forwarding, struct image_ending ending, struct error *remark,
                    struct error *err);
