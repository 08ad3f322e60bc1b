// `report`: the peak, what is left, what grows and the busiest sites.
#pragma once

#include "analysis/select/peak.h"
#include "engine/json/answers.h"
#include "engine/queries/blocks/leaks.h"
#include "engine/queries/code/quotes.h"

enum report_section {
    REPORT_PEAK,
    REPORT_LIVE,
    REPORT_GROWING,
    REPORT_ALLOCATIONS,
    REPORT_TEMPORARY,
    REPORT_REALLOC_CHAINS,
    REPORT_SECTION_COUNT,
};

struct report_answer {
    struct peak peak;
    struct tally sections[REPORT_SECTION_COUNT]; // But for REPORT_GROWING.
    struct growth growth;
    struct rss_excess rss;
    struct tally uncertain;     // Live at the end, but perhaps only because a free was lost.
    struct leaks_answer leaked; // In the last snapshot, which is NULL if there is none.
    struct findings findings;   // Of a sampled trace, only how it ended.
    quote_array quotes;
    module_list modules; // Only for JSON.
};

static inline const struct tally *report_tally(const struct report_answer *report,
                                               enum report_section section) {
    return section == REPORT_GROWING ? &report->growth.lasting : &report->sections[section];
}

extern const struct query REPORT_QUERY;
