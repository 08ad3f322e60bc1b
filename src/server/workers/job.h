// Runs one of memtrace's own commands for a request. So an answer is the command line's very own,
// an abandoned one is simply killed, and none can take the collector down.
#pragma once

#include "base/containers/array.h"
#include "server/http/request.h"

struct child {
    text_array arguments;   // From the command's name on.
    int input_fd;           // -1 for none.
    int watched_fd;         // A socket whose closing ends it, or -1.
    const char *name;       // Of the input, for messages.
    const char *other_name; // Unless NULL, of a second input, which is at OTHER_INPUT_PATH.
    int other_fd;
    bool is_repeated;            // Then a resident answers it, if one is free.
    struct library *progress_to; // Unless NULL, is told of the progress that it prints.

    int output_fd;       // Its stdout: a file, at its start. The caller closes it.
    byte_array messages; // Its stderr, with a NUL. The caller frees it.
};

void child_free(struct child *child);

// A few run at a time, and the rest wait their turn.
enum outcome child_run(struct child *child, struct error *err);
