// Only until analysis/objects/snapshot includes the reader itself.
#pragma once

#include "trace/read/snapshot_reader.h"
