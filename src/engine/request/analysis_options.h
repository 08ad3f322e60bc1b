// Turns a request's options into what the analyses take. The results borrow from the request.
#pragma once

#include "analysis/select/filters.h"
#include "analysis/tree/measure.h"
#include "analysis/tree/tree.h"
#include "engine/request/request.h"

// How a tree groups blocks, and which part of it to give. `options` also borrows `axes` and
// `expanded`. The caller frees `expanded`.
bool request_tree_options(const struct request *request, struct axes *axes, struct map *expanded,
                          struct tree_options *options, struct error *err);

struct filter_texts request_filters(const struct request *request);

// Of --hide, --own and their kin, and of the saved options. The caller calls hiding_free().
struct hiding request_hiding(const struct request *request);

// Of --measure; bytes without it.
bool request_measure(const struct request *request, enum measure *measure, struct error *err);
