// The result of `check`, in the shape of docs/ci.md.
#pragma once

#include "base/json_writer.h"
#include "compare/gate.h"

// Unless `keeps_order`, each tree goes by its rule's unit.
void json_verdicts(struct json_writer *json, const char *key, const struct gate *gate,
                   struct tree_options options, bool keeps_order);
