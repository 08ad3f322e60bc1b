#include "cli/commands/graph/group.h"
#include "cli/commands/query/leaks.h"

#define OPTIONS_OF_GRAPH                                                                           \
    (OPTION_BIT(DUMP) | OPTION_BIT(AT) | OPTION_BIT(TOP) | OPTION_BIT(JSON) | OPTION_BIT(HIDE) |   \
     OPTION_BIT(ALL_FRAMES))

static const struct command COMMANDS[] = {
    {"leaks", "TRACE", 1, 1, "the blocks that nothing points to any more",
     "Uses the last snapshot, from `record --snapshot exit` or `memtrace snapshot`. An indirect leak is\n"
     "one that another leaked block holds.",
     "memtrace leaks app.memtrace\n"
     "memtrace leaks app.memtrace --kind direct --by callers",
     OPTIONS_OF_TREE | OPTION_BIT(AT) | OPTION_BIT(SUPPRESSIONS) | OPTION_BIT(LEAK_KIND),
     .answer = command_leaks, .needs_every_block = true},

    {"objects", "DUMP|TRACE", 1, 1,
     "a MicroPython dump's map, and each object in a dump or snapshot",
     "Prints the heap's map: a letter for each object's first block, and = for its others.\n"
     "DUMP is what Trezor's meminfo() wrote, or a console log with that in it. It may be gzipped,\n"
     "and - is standard input. Of a trace, it prints the totals of a snapshot.",
     "memtrace objects dump.json --html memorymap.html\n"
     "memtrace objects console.log --summary\n"
     "memtrace objects dump.json --find Session\n"
     "memtrace objects dump.json --object 0x20031140",
     OPTIONS_OF_GRAPH | OPTION_BIT(HTML) | OPTION_BIT(SUMMARY) | OPTION_BIT(OBJECT) |
         OPTION_BIT(FIND) | OPTION_BIT(MAP) | OPTION_BIT(SKIP),
     .act = command_objects},

    {"why", "DUMP|TRACE ADDRESS", 2, 2, "why an object is still alive",
     "Shows the shortest path to it from a root. ADDRESS is hex, and may point into the object.\n"
     "`memtrace objects --find` and `memtrace retained` give addresses.",
     "memtrace why dump.json 0x20031140\n"
     "memtrace why app.memtrace 0x55d0c8e4a2f0 --at 2s",
     OPTIONS_OF_GRAPH, .act = command_why},

    {"retained", "DUMP|TRACE", 1, 1, "which roots and objects keep the memory alive",
     "A row retains what would be freed with it. Alike objects are merged into one row, which\n"
     "gives the address of the largest. What several roots hold is under (shared).",
     "memtrace retained dump.json\n"
     "memtrace retained app.memtrace --under g_cache --depth 2\n"
     "memtrace retained app.memtrace --since 1s",
     OPTIONS_OF_GRAPH | OPTION_BIT(SINCE) | OPTION_BIT(DEPTH) | OPTION_BIT(UNDER) |
         OPTION_BIT(SORT_TREE),
     .act = command_retained},
};

const struct command_group GRAPH_COMMANDS = {"Who holds what", COMMANDS, COUNT_OF(COMMANDS)};
