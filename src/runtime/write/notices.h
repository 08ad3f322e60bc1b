// Writes the records that are not about single blocks: scopes, marks, heaps, ranges and names.
#pragma once

#include "runtime/write/thread.h"
#include "wire/lack_kinds.h"

// `thread` is thread_current(), and may be NULL. With NO_CALLER, no stack is taken.
void notice_send(struct thread *thread, struct caller caller, const struct notice *notice);

void notice_thread_renamed(uint32_t tid, const char *name);
// Something that the trace lacks. The text gives the cause and, after a semicolon, the remedy.
void notice_warning(enum lack_kind kind, const char *text);
