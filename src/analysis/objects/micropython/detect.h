// Tells an object dump by its content.
#pragma once

#include <stdbool.h>

// Whether a regular file is a dump, or a log with one in its first 16 MiB; either may be gzipped.
// Most files are decided by their first 64 KiB. Leaves the file's position alone.
bool dump_detect(int fd);
