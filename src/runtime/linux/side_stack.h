// Runs the runtime's deepest work on a stack of its own. A hook may be called on a fiber's stack of
// a few KiB, with no way to tell how much of that is left.
#pragma once

// Signals wait meanwhile, since their handlers may need more than that stack has. With no memory
// for one, or in a sandbox, which may forbid blocking signals, the function runs on the caller's.
void side_stack_call(void (*function)(void *context), void *context);
