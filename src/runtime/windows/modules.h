// The table behind runtime/modules.h. The loader tells it of each change, and each module that it
// learns of gets the hooks.
#pragma once

#include "runtime/modules.h"

// Puts the hooks that are wanted by now into every module. The first call also starts the watch.
// Returns false if the system forbids a hook.
bool modules_hook_all(void);
// After the calling thread has loaded a library: its imports may not have been bound yet when the
// loader told of it.
void modules_hook_newest(void);
