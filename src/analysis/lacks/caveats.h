// What a trace lacks, as warnings.
#pragma once

#include "analysis/lacks/trace_lacks.h"

static inline void caveats_each(const struct trace *trace,
                                void (*tell)(void *context, const struct error *caveat),
                                void *context) {
    CLEANUP(lacks_free) lack_list lacks = {0};
    lacks_of_trace(&lacks, trace, ASPECTS_ALL);
    array_each (lack, &lacks) {
        struct error warning = lack_as_warning(lack);
        tell(context, &warning);
    }
}
