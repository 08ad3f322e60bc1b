// Lets an exception pass through a hook's frames in a static program. Its unwinder asks libc where
// the tables for an address are, and libc knows only the executable.
#pragma once

// Before patches_start().
void static_unwinding_begin(void);
