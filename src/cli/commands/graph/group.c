#include "cli/commands/graph/group.h"

#include "engine/queries/blocks/leaks.h"
#include "engine/queries/objects/objects.h"
#include "engine/queries/objects/retained.h"

static const struct command COMMANDS[] = {
    {
        .syntax = &LEAKS_QUERY.syntax,
        .summary = "the blocks that nothing points to any more",
        .description =
            "Uses the last snapshot, from `record --snapshot exit` or `memtrace snapshot`. An indirect leak is\n"
            "one that another leaked block holds.",
        .examples = "memtrace leaks app.memtrace\n"
                    "memtrace leaks app.memtrace --kind direct --by callers",
        .act = command_leaks,
    },
    {
        .syntax = &OBJECTS_QUERY.syntax,
        .summary = "a MicroPython dump's map, and each object in a dump or snapshot",
        .description =
            "Prints the heap's map: a letter for each object's first block, and = for its others.\n"
            "DUMP is what Trezor's meminfo() wrote, or a console log with that in it. It may be gzipped,\n"
            "and - is standard input. Of a trace, it prints the totals of a snapshot.",
        .examples = "memtrace objects dump.json --html memorymap.html\n"
                    "memtrace objects console.log --summary\n"
                    "memtrace objects dump.json --find Session\n"
                    "memtrace objects dump.json --object 0x20031140",
        .act = command_objects,
    },
    {
        .syntax = &WHY_QUERY.syntax,
        .summary = "why an object is still alive",
        .description =
            "Shows the shortest path to it from a root. ADDRESS is hex, and may point into the object.\n"
            "`memtrace objects --find` and `memtrace retained` give addresses.",
        .examples = "memtrace why dump.json 0x20031140\n"
                    "memtrace why app.memtrace 0x55d0c8e4a2f0 --at 2s",
        .act = command_why,
    },
    {
        .syntax = &RETAINED_QUERY.syntax,
        .summary = "which roots and objects keep the memory alive",
        .description =
            "A row retains what would be freed with it. Alike objects are merged into one row, which\n"
            "gives the address of the largest. What several roots hold is under (shared).",
        .examples = "memtrace retained dump.json\n"
                    "memtrace retained app.memtrace --under g_cache --depth 2\n"
                    "memtrace retained app.memtrace --since 1s",
        .act = command_retained,
    },
};

const struct command_group GRAPH_COMMANDS = {
    .title = "Who holds what", .commands = COMMANDS, .count = COUNT_OF(COMMANDS)};
