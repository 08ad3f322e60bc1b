// Getting the pool from the recorder.
#pragma once

#include "wire/pool.h"

// `recorder` is the value of POOL_ENVIRONMENT_NAME. Returns NULL when the recorder is gone or does
// not want this process. Leaves no descriptor open.
struct pool *connect_to_recorder(const char *recorder);
