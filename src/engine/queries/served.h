// The queries that can be asked by name, as the UI and the HTTP API do.
#pragma once

#include "engine/answer.h"

// NULL if there is none of that name.
const struct query *served_query_find(const char *name, struct error *err);

// Whether more requests about the same trace are likely to follow this one, so that its session is
// worth keeping.
bool served_query_is_repeated(const struct query *query, const struct request *request);
