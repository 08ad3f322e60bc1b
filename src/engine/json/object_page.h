// All that the self-contained page of a dump knows, packed for web/src/objects/pageData.ts.
//
// A varint gives the length of a JSON text, {"title", "summary", "retained", "texts"}. After it
// come the columns, each as the count of its numbers and then those numbers, all varints.
#pragma once

#include "analysis/objects/graph/analysis.h"
#include "analysis/objects/micropython/dump.h"
#include "base/bytes.h"

// The caller frees it.
byte_array object_page_payload(const struct dump *dump, const struct graph_analysis *analysis,
                               const char *title);
