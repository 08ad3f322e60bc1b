// Converts the legacy MemTrace's files and streams in a browser. Elsewhere, ingest/import.h does
// that, along with pipes, devices and the recordings that need a program's files for their names.
#pragma once

#include "base/error.h"

bool legacy_is_in(int fd);
// Appends the whole trace to `trace_fd`.
bool legacy_convert(int fd, int trace_fd, struct error *err);
