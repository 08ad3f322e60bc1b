// A port's recording: under one lock, each call is packed straight into the buffer that is sent.
// The functions are those that api/calls.c finds in the full runtime's headers, with their
// meanings.
#pragma once

#include "runtime/cpu.h"
#include "runtime/port/thread.h"
#include "wire/notice.h"

struct thread *thread_current(void);

void events_heap_allocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size);
void events_heap_free(struct caller caller, uint32_t heap, uint64_t address);
void events_heap_reallocate(struct caller caller, uint32_t heap, uint64_t address, uint64_t size,
                            uint64_t old_address);
void notice_send(struct thread *thread, struct caller caller, const struct notice *notice);
void global_live_state_change(struct caller caller, const struct notice *notice);

bool tracer_is_recording(void);
void tracer_read_rss_for_mark(void);
uint64_t tracer_begin_frame(void);
int tracer_snapshot(void);
void tracer_set_paused(bool is_paused);

int sender_start_file(const char *path, unsigned flags);
int sender_start_socket(const char *host, int port, unsigned flags);
int sender_flush(void);
int sender_shutdown(void);
