// Writes one run as Parquet tables, beside those of other runs.
#pragma once

#include "export/parquet/fleet_tables.h"

bool fleet_export(const struct export *export, struct fleet_run run, bool *has_replaced,
                  struct error *err);
