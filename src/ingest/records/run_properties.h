// Notes in a catalog what was run, where and when.
#pragma once

#include "trace/model/catalog.h"

#include <sys/types.h>

void run_properties_set(struct catalog *catalog, const char *const *arguments, pid_t pid,
                        uint64_t started_unix_ns);
// `arguments` ends with NULL. Secrets in them are masked.
void run_properties_set_command(struct catalog *catalog, const char *const *arguments);
