// The heaps, cores, reservations and committed ranges that exist now. It is kept whether or not
// anything is recording, so that a recording that starts late knows them.
#pragma once

#include "runtime/notices.h"

// Applies a notice about one of these, and sends it if recording. Takes a lock.
void registry_change(const struct notice *notice);

// session_begin(), with all that is registered sent first.
void registry_begin_session(enum session_kind kind);

void registry_before_fork(void);
void registry_after_fork(bool is_child);
