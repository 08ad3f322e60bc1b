// Asks glibc how it lays out the descriptor of a thread.
#pragma once

#include "wire/linux/glibc_layout.h"

// Zeros before glibc 2.34, which does not tell.
struct glibc_descriptor_layout libc_descriptor_layout(void);
