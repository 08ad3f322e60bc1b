#include "support/checks.h"

enum { CHEAP_REPEATS = 4 };

void check_everything_but_names(struct subject *subject) {
    check_summary(subject);
    check_all_blocks(subject);
    check_moments_outside(subject);
    for (int i = 0; i < CHEAP_REPEATS; i++) {
        check_moment(subject);
        check_tally(subject);
    }
    check_range(subject);
    check_block_list(subject);
    check_search(subject);
    check_peak(subject);
    check_heap_timeline(subject);
    check_findings(subject);
}

void check_everything(struct subject *subject) {
    check_everything_but_names(subject);
    check_growth(subject);
    check_filters(subject);
    check_tree(subject);
    check_timeline(subject);
}
