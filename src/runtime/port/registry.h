// The heaps, cores, reservations and committed ranges that the calls so far add up to, for the
// description. All of it is for the holder of the port's lock.
#pragma once

#include "runtime/port/call.h"

// Passes over calls of other kinds.
void registry_apply(const struct port_call *call);
// Gives the calls that would build the same state.
void registry_each(void (*visit)(const struct port_call *call));
bool registry_has_offsets(uint32_t heap);
// Whether something has been left out for lack of room.
bool registry_has_overflowed(void);
