// Sees one process image through, on a thread of its own: from its pool to its finished trace.
#pragma once

#include "record/linux/children/fork_claims.h"
#include "record/linux/children/process_tree.h"

struct attachment;

// A process that is waiting for its pool.
struct arrival {
    pid_t pid;
    int socket;                    // Or -1 for...
    struct attachment *attachment; // ...one that knows nothing of us yet. Borrowed.
    char *program;
    struct strings words;  // Holds the arguments' texts.
    text_array arguments;  // Ends with NULL.
    uint32_t parent_image; // With the next, 0 unless it was forked.
    uint64_t fork_number;
};

// The arguments are read from /proc unless they are given.
struct arrival arrival_of(pid_t pid, const char *program, char *const *arguments);
void arrival_free(struct arrival *arrival);

enum successor { SUCCESSOR_NONE, SUCCESSOR_UNRECORDED, SUCCESSOR_RECORDED };

struct image {
    struct family *family;
    uint32_t number;
    struct arrival arrival;
    pthread_t thread;
    bool has_thread;
    int wake_fd;
    _Atomic enum successor successor;
    atomic_bool has_begun, has_ended; // Its recording.
    atomic_bool has_finished;         // Its thread.

    // Under the family's mutex.
    ARRAY(struct fork_claim *) claims; // Its children's.
    bool takes_no_claims;
    struct stamp_clock first_reading;
    uint64_t started_unix_ns;

    // The thread's own.
    struct fork_claim *claim;
    struct process_watch watch;
    struct pool_host host;
    struct stamp_clock clock;
    struct output_file file;
    struct catalog catalog;
    struct forwarding *forwarding; // In place of the file and the recording.
    int control_fds[2]; // Named after the program and after the recorder; -1 while that name is
                        // taken.
    bool is_recording, has_failed;
    char reply[sizeof(struct error)];
    struct recording recording;
};

struct image *image_create(struct family *family, uint32_t number, struct arrival *arrival);
void image_start(struct image *image);
// Once it has finished.
void image_destroy(struct image *image);

// Ends its nap. From any thread.
void image_wake(const struct image *image);
