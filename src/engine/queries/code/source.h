// `source`: the code of a function or a file, with figures beside its lines.
#pragma once

#include "analysis/lines/line_figures.h"
#include "engine/queries/blocks/leaks.h"
#include "engine/queries/code/code_text.h"

struct source_listing {
    const struct annotated_file *file;
    struct code_text code;
    ARRAY(struct line_figures) lines; // All that are to be shown, with or without a figure.
};

struct source_answer {
    struct moment at;
    struct tally live, made;
    struct leaks_answer leaked; // Its snapshot is NULL if the trace has none.
    annotated_file_array files;
    ARRAY(struct source_listing) listings; // Of the files that --top keeps.
};

enum { SOURCE_CONTEXT_LINES = 3 };

extern const struct query SOURCE_QUERY;
