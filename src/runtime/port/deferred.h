// Calls from interrupts that came in the middle of another call, and so could not wait for the
// lock. Any context may add one; the holder of the lock takes them, in their order.
#pragma once

#include "runtime/port/call.h"

// Counts it as lost if there is no room, or if it has texts, which would not last.
void deferred_add(const struct port_call *call);

bool deferred_is_waiting(void);
bool deferred_take(struct port_call *call);
// How many have been lost since the last time.
uint32_t deferred_take_losses(void);
