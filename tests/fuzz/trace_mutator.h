// Changes to a trace file that get past its checksums and its compression.
#pragma once

#include "base/common.h"

// Makes the checksums right, for as many chunks as follow each other.
void trace_repair_checksums(uint8_t *data, size_t size);
