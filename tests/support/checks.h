// Each check asks the trace one random question and compares the answer with the history's.
#pragma once

#include "support/subject.h"

// Counts, peaks, marks and gaps, and every field of every block. These ask nothing random.
void check_summary(struct subject *subject);
void check_all_blocks(struct subject *subject);

void check_moment(struct subject *subject);
void check_range(struct subject *subject);
void check_moments_outside(struct subject *subject);
void check_tally(struct subject *subject);
void check_block_list(struct subject *subject);
void check_search(struct subject *subject);
void check_peak(struct subject *subject);
void check_heap_timeline(struct subject *subject);
void check_findings(struct subject *subject);
void check_growth(struct subject *subject);

// These need the last names of threads and frames, which only a finished trace is sure to have.
void check_filters(struct subject *subject);
void check_tree(struct subject *subject);
void check_timeline(struct subject *subject);

void check_everything_but_names(struct subject *subject);
void check_everything(struct subject *subject);
