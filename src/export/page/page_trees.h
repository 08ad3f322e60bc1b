// Trees for the exported page, pruned to a size that does not depend on the trace.
#pragma once

#include "base/text/json_writer.h"
#include "export/export.h"

// Set `namer`; the rest starts as zeros.
struct page_trees {
    struct namer *namer;
    struct strings texts; // The names and files of all its trees.
    struct map ids;       // By the address of the whole text: 1 + its id.
};

void page_trees_free(struct page_trees *trees);

// An array with eight numbers for each node, parents first: depth, name, bytes, count, self, file,
// line and via. Names index the texts; a file or a via is 1 + an index, or 0 for none.
void page_trees_write(struct page_trees *trees, struct json_writer *json, const char *key,
                      const struct tally *tally, const struct axes *axes, enum tree_order order);

// After the trees.
void page_trees_write_texts(const struct page_trees *trees, struct json_writer *json,
                            const char *key);

// Its start, if it is too long for a page. The caller frees it.
char *page_text(const char *text);
