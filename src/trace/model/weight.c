#include "trace/model/weight.h"

#include <math.h>

// Far more than any heap, and low enough for a double to convert.
static const double MOST = 0x1p62;

double weight_chance(uint64_t sample_bytes, double size) {
    return -expm1(-(size + 1) / (double)sample_bytes);
}

// Samples fall on the allocated bytes at random, `sample_bytes` apart on average, so a block is
// picked with a chance that grows with its size, and stands for 1 / chance blocks. That is seldom
// whole. Rounding it up or down by a hash of the birth keeps the sums unbiased, and a block's
// weight the same everywhere.
struct amount weight_estimate(uint64_t sample_bytes, uint64_t size, uint64_t birth) {
    double chance = weight_chance(sample_bytes, (double)size);
    double dither = (double)(birth * 0x9e3779b97f4a7c15u >> 44) / (1 << 20);
    return (struct amount){.bytes = (uint64_t)fmin((double)size / chance + dither, MOST),
                           .count = (uint64_t)fmin(1 / chance + dither, MOST)};
}
