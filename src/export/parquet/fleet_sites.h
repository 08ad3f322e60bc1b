// Sites and their frames, with ids that depend on names alone and so hold across runs and builds.
#pragma once

#include "export/parquet/fleet_tables.h"

// The tables of sites and of frames. This gives sites their ids, so it comes first.
bool fleet_write_sites(struct fleet *fleet, struct error *err);
