// The hooks in a static program, where no loader binds calls to them. They are patched into libc's
// own functions instead, so they also get the calls that libc makes itself. Its allocator is
// patched as any other that is linked in.
#pragma once

#include "runtime/linux/modules/loader.h"

// As variant_find_next(). Until static_hooks_end(), it only asks for the patch, and finds nothing.
struct definition static_hooks_find_next(const char *name, void *hook);

// These go before and after patches_start().
void static_hooks_begin(void);
void static_hooks_end(void);
