// Every block that is live at some time in the period, and the scopes that they were made in.
#pragma once

#include "export/parquet/fleet_tables.h"

// The tables of blocks and of their scopes.
bool fleet_write_blocks(struct fleet *fleet, struct error *err);
