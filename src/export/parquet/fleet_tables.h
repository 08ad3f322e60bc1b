// What the writers of one run's tables share. Every table's first column is the run's name.
#pragma once

#include "analysis/compare/merger.h"
#include "export/export.h"
#include "export/parquet/parquet_file.h"

struct fleet_run {
    const char *directory;
    const char *name;  // UTF-8.
    const char *build; // NULL for the program's build id.
};

struct fleet {
    const struct export *export;
    struct fleet_run run;
    const char *draft; // The directory being filled.
    struct peak peak;

    struct strings texts; // For all columns of text.
    byte_array scratch;

    struct merger merger;          // The sites that have blocks in the period, merged by name.
    site_id_array merged_sites;    // By the trace's site.
    u64_array site_ids, stack_ids; // By merged site; by merged stack.
    bool *is_scope_used;
};

void fleet_free(struct fleet *fleet);

// Makes it UTF-8.
uint32_t fleet_text(struct fleet *fleet, const char *text);

// Call parquet_free() whatever this returns.
bool fleet_create(const struct fleet *fleet, struct parquet_file *file, const char *table,
                  const struct parquet_column *columns, size_t column_count, struct error *err);
