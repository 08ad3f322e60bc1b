// What the threads of one run share: the request, the result so far, and the messages to the user.
#pragma once

#include "record/linux/image/stray_children.h"
#include "record/process_list.h"
#include "record/run_messages.h"

#include <pthread.h>

struct patcher;

struct run_state {
    const struct recorder_request *request;
    struct patcher *patcher;
    pid_t first_pid;
    int wake_fd;             // Readable after an image has finished.
    atomic_bool is_stopping; // The processes go on, and their traces end.
    atomic_bool skips_names;
    _Atomic size_t image_count;     // Those that have not finished.
    _Atomic uint64_t last_hello_ns; // When a process of the run last got its turn.
    struct process_list processes;
    struct run_messages messages;
    struct known_processes known;
    // For the children of an attached process. Either may be NULL.
    const char *recorder_address, *runtime_path;
    struct disk_budget budget; // For --keep.

    pthread_mutex_t mutex;        // For what follows, and for every fork claim.
    pthread_cond_t claim_settled; // It must outlive both the parent's image and the child's.
    struct recorder_result *result;
};

// Call run_state_close() whatever this returns.
bool run_state_open(struct run_state *run, const struct recorder_request *request,
                    struct recorder_result *result, struct error *err);
void run_state_close(struct run_state *run);

// Once the processes have ended: fails the run if a hook's function was in none of them.
void run_state_check_hooks(struct run_state *run);

// From any thread. Each distinct message is passed on once.
void run_state_fail(struct run_state *run, const struct error *err);
void run_state_warn(struct run_state *run, const struct error *warning);
// Warns that a process has no trace, and notes that in the run's first trace.
void run_state_note_unrecorded(struct run_state *run, const struct error *cause);
