// Bar charts in the terminal, with one column for each value.
#pragma once

#include "base/common.h"

enum { NARROWEST_CHART = 30 };

struct chart {
    const uint64_t *values;
    size_t count;
    uint64_t top; // No value is above it.
    size_t rows;
};

// Draws the line that is `row` rows above the bottom.
void chart_print_row(struct chart chart, size_t row);

// How many values the terminal has room for, beside a margin of fewer than NARROWEST_CHART columns.
uint64_t chart_points(size_t margin_columns);
