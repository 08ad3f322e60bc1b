// Every option of every command, in the one table that flags, URL parameters and help all read.
// Help lists a command's options in the order of this enum.
#pragma once

#include "base/common.h"

enum option {
    OPTION_OUTPUT,
    OPTION_CONNECT,
    OPTION_NO_FREE_STACKS,
    OPTION_NO_PYTHON_OBJECTS,
    OPTION_WHEN_FULL,
    OPTION_MAX_WAIT,
    OPTION_RING_SIZE,
    OPTION_KEEP,
    OPTION_SNAPSHOT,
    OPTION_ONLY,
    OPTION_HOOK,
    OPTION_HOOK_FILE,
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
    OPTION_SOURCE_DIR,
    OPTION_EMBED_SOURCE,
    OPTION_DIR,
    OPTION_LISTEN,
    OPTION_HTTP,
    OPTION_NO_BROWSER,
    OPTION_TOKEN,
    OPTION_QUOTA,
    OPTION_MAX_CLIENTS,
    OPTION_DEVICE,
    OPTION_BAUD,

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
    OPTION_MAX_RSS,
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
    OPTION_ALLOCATOR,
    OPTION_MAX_MEMORY,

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
    OPTION_OWN,
    OPTION_NOT_OWN,
    OPTION_ALL_FRAMES,

    OPTION_HELP,
    OPTION_COUNT,
    END_OF_OPTIONS = OPTION_COUNT,
};

// Ends with END_OF_OPTIONS, which OPTION_LIST adds. NULL is an empty one.
typedef const enum option *option_list;

#define OPTION_LIST(...) ((const enum option[]){__VA_ARGS__, END_OF_OPTIONS})

bool options_include(option_list list, enum option option);

// Options that go together, for such lists.
#define FRAME_OPTIONS OPTION_HIDE, OPTION_OWN, OPTION_NOT_OWN, OPTION_ALL_FRAMES
#define FILTER_OPTIONS                                                                             \
    OPTION_HEAP, OPTION_THREAD, OPTION_SCOPE, OPTION_IN, OPTION_MIN_SIZE, OPTION_MAX_SIZE,         \
        OPTION_ALLOCATED, OPTION_FREED, FRAME_OPTIONS
#define QUERY_OPTIONS FILTER_OPTIONS, OPTION_JSON, OPTION_TOP
#define LIST_OPTIONS QUERY_OPTIONS, OPTION_SKIP
#define GROUPING_OPTIONS OPTION_BY, OPTION_PERSPECTIVE, OPTION_DEPTH
#define TREE_OPTIONS                                                                               \
    QUERY_OPTIONS, GROUPING_OPTIONS, OPTION_UNDER, OPTION_MATCH, OPTION_MIN_SHARE, OPTION_EXPAND,  \
        OPTION_SORT_TREE
#define BRANCH_OPTIONS OPTION_UNDER, OPTION_MATCH, OPTION_ALONG
#define GRAPH_OPTIONS OPTION_DUMP, OPTION_AT, OPTION_TOP, OPTION_JSON, FRAME_OPTIONS
#define PLACE_OPTIONS                                                                              \
    OPTION_SYMBOL_PATH, OPTION_DEBUG_DIR, OPTION_REMAP, OPTION_SYSROOT, OPTION_DEBUGINFOD

struct option_spec {
    const char *name;
    const char *value; // What its value is called; NULL for a switch.
    const char *help;
    char letter;
    const char *choices; // For completion, between spaces: all of its values, or the fixed ones.
};

extern const struct option_spec OPTIONS[OPTION_COUNT];
