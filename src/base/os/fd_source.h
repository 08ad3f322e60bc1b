// Sources for POSIX file descriptors, for the shells. The descriptor stays the caller's, and `name`
// is for messages.
#pragma once

#include "base/os/source.h"

// A regular file, as source_open() gives.
struct source *source_open_fd(int fd, const char *name, struct error *err);
// Anything that can be read, such as a pipe, from where it stands. One thread reads it, in order.
struct source *source_open_stream(int fd, const char *name, struct error *err);
