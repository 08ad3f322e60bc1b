// Merges the tallies of several traces by name, into a catalog and a tally of its own that trees
// can show. Addresses, lines, thread ids and the compiler's copies of a function make no
// difference.
//
// Each input's calls, stacks and sites are translated to the merger's. A call's identity is its
// stable name, with its file, line or module only where an axis shows that; a stack's is its
// parent's and its call's; a site's is its heap's name and its stack's. Things of one identity
// merge, and still keep a line to show.
#pragma once

#include "analysis/tree/path.h"

struct merger_input {
    struct namer *namer; // Of its trace. The frames that it hides are left out.
    const struct tally *tally;
    // Of the trace that it is compared with, or NULL. A frame with no name keeps its offset or its
    // address only where that can mean the same code in both.
    const struct catalog *counterpart;
};

// It points into itself, so it must stay where merger_init() found it.
struct merger {
    struct catalog catalog; // Each frame has one symbol.
    struct namer namer;
    struct tally tally;

    bool tells_files_apart, tells_lines_apart, tells_modules_apart;
    struct map heaps, threads, modules, stacks, sites, frames, pairs;
};

void merger_init(struct merger *merger, const struct axes *axes);
void merger_free(struct merger *merger);

// A merged site has the lines of its largest part in the first input that has it. Unless `sites` is
// NULL, it gets the merged site of each of the input's.
void merger_add(struct merger *merger, struct merger_input input, site_id_array *sites);

// Makes the tally `after` less `before`.
void merger_compare(struct merger *merger, struct merger_input before, struct merger_input after);
