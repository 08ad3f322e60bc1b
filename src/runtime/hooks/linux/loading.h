// Libraries that get past the process's malloc: with RTLD_DEEPBIND, with dlmopen(), or by asking
// libc's own handle for it, as foreign function interfaces do.
#pragma once

// After the allocators' entry points have been hooked.
void hooks_loading_start(void);
