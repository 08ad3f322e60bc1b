// The traces that a page holds in place of one that is narrowed or too large. Each says in its
// lacks what it leaves out. It has the stacks, threads, scopes and heaps of its own blocks and
// notes, and no others.
#pragma once

#include "export/page/block_choice.h"

// What the functions that --hide matches are called in an excerpt. Every query hides this name.
#define EXCERPT_HIDDEN_NAME "memtrace_hidden"
// The mark that an excerpt has at --at.
#define EXCERPT_MOMENT_NAME "exported moment"

struct excerpt {
    enum choice_kind kind;
    struct trace *trace; // In a scratch file.
};

// The first is the one to show.
typedef ARRAY(struct excerpt) excerpt_array;

// They have about `most_blocks` at most, together, and their other contents are in proportion.
// Call excerpts_free() whatever this returns.
bool excerpts_make(excerpt_array *excerpts, const struct export *export, uint64_t most_blocks,
                   struct error *err);
void excerpts_free(excerpt_array *excerpts);
