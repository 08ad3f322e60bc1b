// Visits the selected blocks, each once and in no order, reading as few chunks as it can, on all
// cores. Memory follows the live set, never the length of the trace.
#pragma once

#include "analysis/select/selection.h"

// Called by one thread at a time.
typedef bool block_sink(void *context, const struct block_rows *rows, const u32_array *selected,
                        struct error *err);

// `wanted` columns are decoded for the sink. Asking about deaths costs more than a seek: the scan
// has to read on until every selected block has died.
bool scan_blocks(const struct trace *trace, const struct selection *selection, unsigned wanted,
                 block_sink *sink, void *context, struct error *err);
