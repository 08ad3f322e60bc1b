// Where a module has the tables that our unwinder reads. A program seldom reads them itself, so
// their resident pages are the tracer's cost: over 10 MiB for a compiler.
#pragma once

#include "base/containers/range_map.h"

enum { UNWIND_TABLE_COUNT = 2 };

// ELF addresses. A table that the module lacks is empty.
struct unwind_tables {
    struct range ranges[UNWIND_TABLE_COUNT];
};

// Borrows `fd`, which may be -1.
struct unwind_tables unwind_tables_of_file(int fd);
