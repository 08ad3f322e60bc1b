// Writes the records that are not about single blocks: scopes, marks, heaps, ranges and names.
#pragma once

#include "runtime/thread.h"

// `thread` is thread_current(), and may be NULL.
void notice_send(struct thread *thread, const struct notice *notice);

void notice_thread_renamed(uint32_t tid, const char *name);
