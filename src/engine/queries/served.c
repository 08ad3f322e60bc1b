#include "engine/queries/served.h"

#include "base/text/suggest.h"
#include "engine/queries/blocks/findings.h"
#include "engine/queries/blocks/leaks.h"
#include "engine/queries/blocks/lists.h"
#include "engine/queries/blocks/trees.h"
#include "engine/queries/code/source.h"
#include "engine/queries/compare/diff.h"
#include "engine/queries/objects/objects.h"
#include "engine/queries/objects/retained.h"
#include "engine/queries/run/info.h"
#include "engine/queries/run/report.h"
#include "engine/queries/space/fragmentation.h"
#include "engine/queries/space/replay.h"
#include "engine/queries/space/rss.h"
#include "engine/queries/time/frames.h"
#include "engine/queries/time/growth.h"
#include "engine/queries/time/moment.h"
#include "engine/queries/time/timeline.h"

#include <string.h>

static const struct query *const SERVED[] = {
    &REPORT_QUERY,      &INFO_QUERY,   &TIMELINE_QUERY,      &MOMENT_QUERY, &HEAP_QUERY,
    &ALLOCATIONS_QUERY, &DELTA_QUERY,  &GROWTH_QUERY,        &BLOCKS_QUERY, &SEARCH_QUERY,
    &FINDINGS_QUERY,    &FRAMES_QUERY, &FRAGMENTATION_QUERY, &RSS_QUERY,    &LEAKS_QUERY,
    &OBJECTS_QUERY,     &WHY_QUERY,    &RETAINED_QUERY,      &DIFF_QUERY,   &SOURCE_QUERY,
    &REPLAY_QUERY,
};

const struct query *served_query_find(const char *name, struct error *err) {
    struct suggestions suggestions = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(SERVED); i++) {
        if (strcmp(SERVED[i]->syntax.name, name) == 0)
            return SERVED[i];
        suggestions_consider(&suggestions, SERVED[i]->syntax.name);
    }
    error_set(err, "there is no query called \"%s\"", name);
    error_add_hint(err, "%s`memtrace --help` lists them", suggestions_text(&suggestions));
    return NULL;
}

bool served_query_is_repeated(const struct query *query, const struct request *request) {
    // A page starts with `info --quick`, and so gets the trace opened for its next queries.
    return query->follows_cursor || request_has(request, OPTION_QUICK);
}
