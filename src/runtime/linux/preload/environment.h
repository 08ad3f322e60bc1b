// The variables that the recorder sets to get the runtime into a program.
#pragma once

#include <stdbool.h>

// The runtime's constructor runs before glibc's, which sets `environ` and the program's name. So
// this sets them, from what glibc passes to a constructor. Returns whether it had to.
bool environment_start(char **arguments, char **variables);

// The value of POOL_ENVIRONMENT_NAME, or NULL. Works before libc has started.
const char *environment_recorder(void);

// Leaves the environment as it was before the recorder added to it, so that the program sees no
// difference.
void environment_restore(void);
