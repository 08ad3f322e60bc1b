// Leaked cycles, for `leaks` and `report`.
#pragma once

#include "analysis/objects/snapshot/cycles.h"
#include "base/text/json_writer.h"

// The member `cycles`, if there are any.
void json_cycles(struct json_writer *json, const struct leaked_cycles *cycles);
