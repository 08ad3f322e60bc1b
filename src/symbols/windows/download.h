// Gets a file over HTTP or HTTPS, through the system's proxy. Any thread may call it.
#pragma once

#include "base/common.h"

// Writes the whole of SERVER/PATH to the descriptor, or fails. `path` is plain text, which this
// escapes. A server that has not answered is not asked again for a minute.
bool download(const char *server, const char *path, int fd);
