// What a run tells the user while it goes on. Any thread may call, and each distinct message is
// passed on once.
#pragma once

#include "record/process_list.h"
#include "record/request.h"

struct run_messages {
    const struct recorder_request *request;
    struct process_list *processes;
    pthread_mutex_t mutex;          // For what follows.
    struct recorder_result *result; // Its `has_failed` and `told_lacks`.
    struct strings told;
};

void run_messages_init(struct run_messages *messages, const struct recorder_request *request,
                       struct recorder_result *result, struct process_list *processes);
void run_messages_free(struct run_messages *messages);

void run_messages_warn(struct run_messages *messages, const struct error *warning);
// These two also put the cause into the list of processes, as a lack.
void run_messages_fail(struct run_messages *messages, const struct error *err);
void run_messages_note_unrecorded(struct run_messages *messages, const struct error *cause);
