// What a pump sees of the recorded process beside its rings: its pages, its threads, and requests
// from outside.
#pragma once

#include "runtime/send/platform.h"
#include "wire/control.h"

// For a pump in the program's own process.
void process_monitor_set_inside(struct process_monitor *monitor);
void process_monitor_open(struct process_monitor *monitor);
void process_monitor_close(struct process_monitor *monitor);

// The context is a struct process_monitor.
page_survey process_monitor_survey;
void process_monitor_serve(struct process_monitor *monitor,
                           const struct control_handlers *handlers);
// Whether the calling thread is all that keeps the program's process from ending.
bool process_monitor_is_last_thread(struct process_monitor *monitor);
