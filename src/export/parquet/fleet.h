// Writes one run as Parquet tables, beside those of other runs.
#pragma once

#include "export/export.h"

struct fleet_run {
    const char *directory;
    const char *name;  // UTF-8.
    const char *build; // NULL for the program's build id.
};

bool fleet_export(const struct export *export, struct fleet_run run, bool *has_replaced,
                  struct error *err);
