// musl has no unwind information, so a snapshot at the exit cannot tell the frames of exit() and
// pthread_exit() from the program's. They lie where the program's once did, and their unused words
// must not keep its old pointers.
#pragma once

// Zeroes the stack where the frames of the caller's next call will lie.
void dead_stack_clear(void);

// Before patches_start(). It has that function of libc do it first.
void dead_stack_patch_thread_exit(void);
