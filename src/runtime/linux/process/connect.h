// Talks to the recorder. No descriptor stays open, and errno is untouched.
#pragma once

#include "wire/pool.h"

enum recorder_reply { RECORDER_IS_ABSENT, RECORDER_DECLINES, RECORDER_AGREES };

// `recorder` is the value of POOL_ENVIRONMENT_NAME. Fills in the hello's version and secret. `pool`
// may be NULL, and otherwise gets the pool that comes with an agreement.
enum recorder_reply connect_to_recorder(const char *recorder, struct pool_hello *hello,
                                        struct pool **pool);

// Closes the descriptor. NULL if that is no pool.
struct pool *connect_map_pool(int fd);
