// The formats of `export`, and which one a request asks for.
#pragma once

#include "engine/request/request.h"
#include "export/export.h"

struct export_format {
    const char *name;
    exporter *write;        // NULL for Parquet, which is many files.
    option_list options;    // Of those that only some formats take.
    const char *endings[3]; // Of the file names that choose it.
    bool shows_moment;      // Then --at and --to mean different things.
};

// By --format, or else by the name of the output. NULL also if the other options do not suit it.
const struct export_format *export_format_choose(const struct request *request, struct error *err);
