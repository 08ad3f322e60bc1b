// A heap's range as text: a map of how full its cells are, and a histogram of its gaps.
#pragma once

#include "analysis/space/fragmentation.h"

// `most_rows` is 0 to print all.
void text_map_print(const struct heap_range *range, uint64_t cell_bytes, size_t most_rows);
void text_map_print_legend(uint64_t cell_bytes);
void text_map_print_gaps(const struct fragmentation *result);

enum { SPLITTER_TEXT_BLOCKS = 3 }; // How many of a splitter's blocks the text lists.

void text_splitters_print_heading(void);
void text_splitter_print(const struct splitter *splitter);
