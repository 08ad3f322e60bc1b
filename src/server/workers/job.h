// Has a worker answer one request. A few jobs run at a time, and the rest wait their turn. Any
// thread may run one.
#pragma once

#include "engine/answer.h"
#include "server/workers/protocol.h"

enum { JOB_MOST_INPUTS = PACKET_MOST_FDS - 1 };

// Set all above `answer_fd`, which starts as -1. They are borrowed.
struct job {
    const struct request *request;
    int input_fds[JOB_MOST_INPUTS]; // For the first operands. `resolve` has a path instead.
    size_t input_count;
    int client_socket; // If it closes, the job is given up. May be -1.
    bool is_repeated;  // Then a kept worker answers it, if one is free.
    void (*on_progress)(void *context, struct progress progress); // May be NULL.
    void *context;

    int answer_fd; // A file with the JSON, if the job has inputs.
    warning_array warnings;
};

// Call job_free() whatever this returns.
bool job_run(struct job *job, struct error *err);
void job_free(struct job *job);
