#include "cli/commands.h"

#define QUERY (OPTIONS_OF_FILTERS | OPTION_BIT(JSON) | OPTION_BIT(TOP))
#define TREE (QUERY | OPTION_BIT(BY) | OPTION_BIT(SORT_TREE) | OPTION_BIT(DEPTH))

const struct command COMMANDS[] = {
    {"record", "[--] PROGRAM [ARGUMENT...]", 1, SIZE_MAX,
     "run a program and record every heap event",
     "Without -o, the trace goes to PROGRAM.memtrace, or PROGRAM.2.memtrace if that exists.\n"
     "Exits as the program did, or with 125, 126 or 127 for a failure of its own, as env does.",
     "memtrace record -o app.memtrace -- ./app --level 2\n"
     "memtrace record --keep 500MiB -- ./server\n"
     "memtrace record --when-full drop --no-free-stacks -- ./game",
     2 * OPTION_BIT(QUIET) - 1, .run = command_record},

    {"report", "TRACE", 1, 1, "the peak, what is left, what grows and the busiest sites",
     "One screen about a run. It checks the whole file for damage.",
     "memtrace report app.memtrace\n"
     "memtrace report app.memtrace --top 10 --thread 'worker*'",
     QUERY | OPTION_BIT(BY) | OPTION_BIT(DEPTH), .answer = command_report,
     .checks_whole_file = true},

    {"info", "TRACE", 1, 1, "what was recorded: totals, heaps, marks and gaps",
     "It checks the whole file for damage. The JSON also lists the modules, with their build ids.",
     "memtrace info app.memtrace\n"
     "memtrace info app.memtrace --json",
     OPTION_BIT(JSON) | OPTION_BIT(TOP), .answer = command_info, .checks_whole_file = true},

    {"timeline", "TRACE", 1, 1, "live bytes over time",
     "Each step shows its exact maximum, so no peak is lost however brief.",
     "memtrace timeline app.memtrace\n"
     "memtrace timeline app.memtrace --from 2s --to 2.5s --by function\n"
     "memtrace timeline app.memtrace --in load_level --points 1000 --json",
     QUERY | OPTION_BIT(FROM) | OPTION_BIT(TO) | OPTION_BIT(POINTS) | OPTION_BIT(SERIES_BY),
     .answer = command_timeline},

    {"heap", "TRACE", 1, 1, "what was live at any moment, and who allocated it",
     "Groups the live blocks into a tree.",
     "memtrace heap app.memtrace --at peak\n"
     "memtrace heap app.memtrace --at 1.5 --by callers\n"
     "memtrace heap app.memtrace --by thread,function --sort count",
     TREE | OPTION_BIT(AT), .answer = command_heap},

    {"allocations", "TRACE", 1, 1, "all blocks ever made",
     "Groups every allocation of the run into a tree.",
     "memtrace allocations app.memtrace --by function --sort count\n"
     "memtrace allocations app.memtrace --temporary --by callers\n"
     "memtrace allocations app.memtrace --by size,lifetime\n"
     "memtrace allocations app.memtrace --allocated 1s..2s --freed 5s..",
     TREE | OPTION_BIT(TEMPORARY) | OPTION_BIT(REALLOC_CHAINS), .answer = command_allocations},

    {"delta", "TRACE FROM TO", 3, 3, "what was made since one moment and is live at another",
     "Frees of older blocks count only with --net.",
     "memtrace delta app.memtrace 1s end\n"
     "memtrace delta app.memtrace start peak --net --by function",
     TREE | OPTION_BIT(NET), .answer = command_delta},

    {"blocks", "TRACE", 1, 1, "the live blocks themselves",
     "Lists each block with the stacks of its allocation and of its later free, largest first.",
     "memtrace blocks app.memtrace --at peak --top 5\n"
     "memtrace blocks app.memtrace --in parse_file --sort address --json",
     QUERY | OPTION_BIT(AT) | OPTION_BIT(SORT_BLOCKS), .answer = command_blocks},

    {"search", "TRACE ADDRESS [SIZE]", 2, 3, "every block that ever overlapped an address range",
     "Finds the earlier owners of memory that was overwritten, oldest first.\n"
     "ADDRESS is hex, and SIZE is 1 unless given.",
     "memtrace search app.memtrace 0x55d0c8e4a2f0\n"
     "memtrace search app.memtrace 0x55d0c8e4a000 4k --sort lifetime\n"
     "memtrace search app.memtrace 0x55d0c8e4a2f0 --allocated ..3.2s --sort newest",
     QUERY | OPTION_BIT(SORT_BLOCKS), .answer = command_search},

    {"findings", "TRACE", 1, 1, "double frees and other misuse of a heap",
     "Lists each with its stack, and the stacks of the block involved.",
     "memtrace findings app.memtrace",
     OPTION_BIT(JSON) | OPTION_BIT(TOP) | OPTION_BIT(HEAP) | OPTION_BIT(THREAD) | OPTION_BIT(HIDE) |
         OPTION_BIT(ALL_FRAMES),
     .answer = command_findings},

    {"trim", "TRACE FROM TO -o FILE", 3, 3, "copy a part of a trace to a smaller one",
     "Times stay as they were. Blocks that are live at FROM keep their stacks and ages.",
     "memtrace trim app.memtrace 10s 12s -o part.memtrace\n"
     "memtrace trim app.memtrace peak end -o rest.memtrace",
     OPTION_BIT(OUTPUT) | OPTION_BIT(QUIET), .answer = command_trim},
};

const size_t COMMAND_COUNT = COUNT_OF(COMMANDS);
