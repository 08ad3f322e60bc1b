// Every flag of every command, in the one table that parsing and help both read.
#pragma once

#include "base/common.h"

enum option {
    OPTION_OUTPUT,
    OPTION_CONNECT,
    OPTION_NO_FREE_STACKS,
    OPTION_WHEN_FULL,
    OPTION_MAX_WAIT,
    OPTION_RING_SIZE,
    OPTION_KEEP,
    OPTION_SNAPSHOT,
    OPTION_ONLY,
    OPTION_PID,
    OPTION_DURATION,
    OPTION_SAMPLE,
    OPTION_PAUSED,
    OPTION_DEBUG_DIR,
    OPTION_CLOCK,
    OPTION_QUIET,
    OPTION_PROGRESS,
    OPTION_SYMBOL_PATH,
    OPTION_REMAP,
    OPTION_SYSROOT,
    OPTION_DEBUGINFOD,
    OPTION_EXECUTABLE,
    OPTION_DIR,
    OPTION_LISTEN,
    OPTION_HTTP,
    OPTION_NO_BROWSER,
    OPTION_TOKEN,
    OPTION_QUOTA,
    OPTION_MAX_CLIENTS,

    OPTION_HTML,
    OPTION_SUMMARY,
    OPTION_DUMP,
    OPTION_OBJECT,
    OPTION_FIND,
    OPTION_MAP,
    OPTION_SUPPRESSIONS,
    OPTION_LEAK_KIND,
    OPTION_SINCE,
    OPTION_MEASURE,
    OPTION_MAX_PEAK,
    OPTION_MAX_LIVE,
    OPTION_MAX_LEAKED,
    OPTION_MAX_FINDINGS,
    OPTION_BASELINE,
    OPTION_MAX_GROWTH,
    OPTION_BUDGET,
    OPTION_ALLOW_INCOMPLETE,
    OPTION_JUNIT,
    OPTION_FORMAT,
    OPTION_EXPORT_OUTPUT,
    OPTION_RUN,
    OPTION_BUILD,

    OPTION_AT,
    OPTION_FROM,
    OPTION_TO,
    OPTION_POINTS,
    OPTION_NET,
    OPTION_TEMPORARY,
    OPTION_REALLOC_CHAINS,
    OPTION_CELL,
    OPTION_CELL_AT,
    OPTION_BY,
    OPTION_PERSPECTIVE,
    OPTION_SERIES_BY,
    OPTION_SORT_TREE,
    OPTION_SORT_BLOCKS,
    OPTION_SORT_FRAMES,
    OPTION_TOP,
    OPTION_SKIP,
    OPTION_DEPTH,
    OPTION_UNDER,
    OPTION_MATCH,
    OPTION_ALONG,
    OPTION_MIN_SHARE,
    OPTION_EXPAND,
    OPTION_QUICK,
    OPTION_JSON,

    OPTION_HEAP,
    OPTION_THREAD,
    OPTION_SCOPE,
    OPTION_IN,
    OPTION_MIN_SIZE,
    OPTION_MAX_SIZE,
    OPTION_ALLOCATED,
    OPTION_FREED,
    OPTION_HIDE,
    OPTION_ALL_FRAMES,

    OPTION_HELP,
    OPTION_COUNT,
};

__extension__ typedef unsigned __int128 option_set;
_Static_assert(OPTION_COUNT <= 128, "an option_set has a bit for each option");

#define OPTION_BIT(name) ((option_set)1 << OPTION_##name)
#define OPTIONS_OF_FILTERS (2 * OPTION_BIT(ALL_FRAMES) - OPTION_BIT(HEAP))
#define OPTIONS_OF_QUERY (OPTIONS_OF_FILTERS | OPTION_BIT(JSON) | OPTION_BIT(TOP))
#define OPTIONS_OF_GROUPING (OPTION_BIT(BY) | OPTION_BIT(PERSPECTIVE) | OPTION_BIT(DEPTH))
#define OPTIONS_OF_LIST (OPTIONS_OF_QUERY | OPTION_BIT(SKIP))
#define OPTIONS_OF_TREE                                                                            \
    (OPTIONS_OF_QUERY | OPTIONS_OF_GROUPING | OPTION_BIT(UNDER) | OPTION_BIT(MATCH) |              \
     OPTION_BIT(MIN_SHARE) | OPTION_BIT(EXPAND) | OPTION_BIT(SORT_TREE))
#define OPTIONS_OF_BRANCH (OPTION_BIT(UNDER) | OPTION_BIT(MATCH) | OPTION_BIT(ALONG))
#define OPTIONS_OF_PLACES                                                                          \
    (OPTION_BIT(SYMBOL_PATH) | OPTION_BIT(DEBUG_DIR) | OPTION_BIT(REMAP) | OPTION_BIT(SYSROOT) |   \
     OPTION_BIT(DEBUGINFOD))

struct option_spec {
    const char *name;
    const char *value; // What its value is called; NULL for a switch.
    const char *help;
    char letter;
    const char *choices; // For completion, between spaces: all of its values, or the fixed ones.
};

extern const struct option_spec OPTIONS[OPTION_COUNT];
