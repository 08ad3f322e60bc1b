// Talks to the recorder. No descriptor stays open, and errno is untouched.
#pragma once

#include "wire/pool_view.h"

enum recorder_reply { RECORDER_IS_ABSENT, RECORDER_DECLINES, RECORDER_AGREES };

// `recorder` is the value of POOL_ENVIRONMENT_NAME. Fills in the hello's version, secret and pid.
// `pool` may be NULL, and otherwise gets the pool that comes with an agreement.
enum recorder_reply connect_to_recorder(const char *recorder, struct pool_hello *hello,
                                        struct pool_view **pool);

// Closes the descriptor. NULL if that is no pool.
struct pool_view *connect_map_pool(int fd);
// Puts private memory in its place, where a thread can finish a record that it has begun.
void connect_blank_pool(const struct pool_view *view);
