// What stands beside each line of the source files that hold a function, or that have a name.
#pragma once

#include "analysis/tree/namer.h"
#include "analysis/tree/tally.h"

enum line_figure { LINE_LIVE, LINE_MADE, LINE_LEAKED, LINE_FIGURE_COUNT };

struct line_figures {
    uint32_t line;
    struct amount own[LINE_FIGURE_COUNT]; // Of the blocks that are credited to it.
    struct amount through;                // Of all live blocks that have it in their stack.
};

struct annotated_file {
    struct text_id path;
    struct module_id module; // One that has code from it.
    bool is_whole;           // Otherwise a function was asked for, whose calls lie in this range.
    uint32_t first_line, last_line;
    ARRAY(struct line_figures) lines; // In order. Only those with a figure.
};

typedef ARRAY(struct annotated_file) annotated_file_array;

void annotated_files_free(annotated_file_array *files);

// `subject` is the end of a path, or else a pattern of functions. The tallies go by site. The files
// come with the most live bytes first.
void annotated_files_find(annotated_file_array *files, struct namer *namer, const char *subject,
                          const struct tally *const tallies[LINE_FIGURE_COUNT]);
