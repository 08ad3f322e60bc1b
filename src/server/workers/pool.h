// Child processes that answer one query after another, and keep their trace open in between. That
// is what lets a tree follow the cursor. Any thread may call these.
//
// A resident is `memtrace open RESIDENT_PATH`. Over that socket it gets a command's words, each
// with its NUL, and the descriptors of its three standard streams. When it is done it sends the
// exit status as one byte, and closes those. It ends when it has been idle for a while.
#pragma once

#include "base/containers/array.h"

#include <sys/types.h>

#define RESIDENT_PATH "/proc/self/fd/3"

enum { RESIDENT_FD = 3, RESIDENT_STREAMS = 3, RESIDENT_MOST_BYTES = 64 << 10 };

struct resident {
    pid_t pid; // 0 for one that is yet to be started.
    int socket;

    char *trace_name, *command;
    bool is_taken, is_abandoned;
    uint64_t last_use;
};

// The one that is best prepared for the query, or NULL if all are busy.
struct resident *residents_take(const char *trace_name, const char *command);
// Its client has hung up. The next query about its trace waits for it, rather than start cold.
void resident_abandon(struct resident *resident);
void resident_give_back(struct resident *resident);

// Ends the idle ones that have the trace open, so that a deleted file gives back its space.
void residents_dismiss(const char *trace_name);

bool resident_send(const struct resident *resident, const text_array *words,
                   const int streams[RESIDENT_STREAMS]);
// Kills it, if it was started.
void resident_end(struct resident *resident);
