// Talks to the recorder. It leaves errno untouched.
#pragma once

#include "wire/pool_view.h"

enum recorder_reply { RECORDER_IS_ABSENT, RECORDER_DECLINES, RECORDER_AGREES };

struct recorder_answer {
    enum recorder_reply reply;
    int fd;      // That came with it, for the caller to close; or -1.
    int32_t pid; // The recorder's, or 0 if our PID namespace has no number for it.
};

// `recorder` is the value of POOL_ENVIRONMENT_NAME. Fills in who says the hello.
struct recorder_answer connect_to_recorder(const char *recorder, struct pool_hello *hello);

// The recorder's socket has no name in another network namespace. So a process connects before it
// enters one, and from there sends the recorder a socket of that name to listen at. The first call
// returns the connection, or -1, and the caller closes it after the second.
int connect_before_new_network(const char *recorder);
void connect_in_new_network(const char *recorder, int connection);

// Closes the descriptor. NULL if that is no pool.
struct pool_view *connect_map_pool(int fd);
// Puts private memory in its place, where a thread can finish a record that it has begun.
void connect_blank_pool(const struct pool_view *view);
