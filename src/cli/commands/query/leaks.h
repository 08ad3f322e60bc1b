// `memtrace leaks`, and what `report` and `check` share with it.
#pragma once

#include "analysis/objects/snapshot/leaks.h"
#include "cli/query.h"

bool command_leaks(struct query *query, struct error *err);

// With the query's filters, and the --suppressions, which it reads into `rules`. Warns of gaps.
bool leaks_of_query(struct leaks *leaks, const struct query *query,
                    const struct snapshot_entry *entry, struct suppressions *rules,
                    struct error *err);
