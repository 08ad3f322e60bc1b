// The variables that the recorder sets to get the runtime into a program.
#pragma once

// The value of POOL_ENVIRONMENT_NAME, or NULL. Works before libc has started.
const char *environment_recorder(void);

// Leaves the environment as it was before the recorder added to it, so that the program sees no
// difference.
void environment_restore(void);
