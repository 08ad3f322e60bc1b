// Tells an object dump by its content.
#pragma once

#include "base/os/source.h"

// Whether a file is a dump, or a log with one in its first 16 MiB; either may be gzipped.
// Most files are decided by their first 64 KiB.
bool dump_detect(struct source *source);
