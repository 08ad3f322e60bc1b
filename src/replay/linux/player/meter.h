// Measures the player's anonymous resident memory, without calling malloc.
#pragma once

#include "analysis/replay/commands.h"

void meter_start(void);
// Leaves the time at 0.
struct measurement meter_measure(void);
