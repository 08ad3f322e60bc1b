#include "cli/commands/query/group.h"

static const struct command COMMANDS[] = {
    {"report", "TRACE", 1, 1, "the peak, what is left, what grows and the busiest sites",
     "One screen about a run. It checks the whole file for damage.",
     "memtrace report app.memtrace\n"
     "memtrace report app.memtrace --top 10 --thread 'worker*'",
     OPTIONS_OF_QUERY | OPTIONS_OF_GROUPING, .answer = command_report, .checks_whole_file = true},

    {"info", "TRACE", 1, 1, "what was recorded: totals, heaps, marks and gaps",
     "It checks the whole file for damage. The JSON also lists the modules, with their build ids.",
     "memtrace info app.memtrace\n"
     "memtrace info app.memtrace --json",
     OPTION_BIT(JSON) | OPTION_BIT(TOP) | OPTION_BIT(QUICK), .answer = command_info,
     .checks_whole_file = true},

    {"timeline", "TRACE", 1, 1, "live bytes over time",
     "Each step shows its exact maximum, so no peak is lost however brief.",
     "memtrace timeline app.memtrace\n"
     "memtrace timeline app.memtrace --from 2s --to 2.5s --by function\n"
     "memtrace timeline app.memtrace --in load_level --points 1000 --json",
     OPTIONS_OF_QUERY | OPTION_BIT(FROM) | OPTION_BIT(TO) | OPTION_BIT(POINTS) |
         OPTION_BIT(SERIES_BY) | OPTIONS_OF_BRANCH,
     .answer = command_timeline},

    {"moment", "TRACE", 1, 1, "where a time lies: in seconds, in which frame, between which marks",
     "Takes any TIME that the other commands take.",
     "memtrace moment app.memtrace --at peak\n"
     "memtrace moment app.memtrace --at event:1000 --json",
     OPTION_BIT(JSON) | OPTION_BIT(AT) | OPTION_BIT(HEAP), .answer = command_moment},

    {"heap", "TRACE", 1, 1, "what was live at any moment, and who allocated it",
     "Groups the live blocks into a tree.",
     "memtrace heap app.memtrace --at peak\n"
     "memtrace heap app.memtrace --at 1.5 --by callers\n"
     "memtrace heap app.memtrace --by thread,function --sort count",
     OPTIONS_OF_TREE | OPTION_BIT(AT), .answer = command_heap},

    {"allocations", "TRACE", 1, 1, "all blocks ever made",
     "Groups every allocation of the run into a tree.",
     "memtrace allocations app.memtrace --by function --sort count\n"
     "memtrace allocations app.memtrace --temporary --by callers\n"
     "memtrace allocations app.memtrace --by size,lifetime\n"
     "memtrace allocations app.memtrace --allocated 1s..2s --freed 5s..",
     OPTIONS_OF_TREE | OPTION_BIT(TEMPORARY) | OPTION_BIT(REALLOC_CHAINS),
     .answer = command_allocations},

    {"delta", "TRACE FROM TO", 3, 3, "what was made since one moment and is live at another",
     "Frees of older blocks count only with --net.",
     "memtrace delta app.memtrace 1s end\n"
     "memtrace delta app.memtrace start peak --net --by function",
     OPTIONS_OF_TREE | OPTION_BIT(NET), .answer = command_delta},

    {"growth", "TRACE", 1, 1, "the sites that keep growing all through the run",
     "Shows how much each grew, leaving out the first and the last twentieth of the events.",
     "memtrace growth app.memtrace\n"
     "memtrace growth app.memtrace --by callers --heap malloc",
     OPTIONS_OF_TREE, .answer = command_growth},

    {"blocks", "TRACE", 1, 1, "the live blocks themselves",
     "Lists each block with the stacks of its allocation and of its later free, largest first.",
     "memtrace blocks app.memtrace --at peak --top 5\n"
     "memtrace blocks app.memtrace --in parse_file --sort address --json",
     OPTIONS_OF_LIST | OPTIONS_OF_BRANCH | OPTION_BIT(AT) | OPTION_BIT(SORT_BLOCKS),
     .answer = command_blocks, .needs_every_block = true},

    {"search", "TRACE ADDRESS [SIZE]", 2, 3, "every block that ever overlapped an address range",
     "Finds the earlier owners of memory that was overwritten, oldest first.\n"
     "ADDRESS is hex, and SIZE is 1 unless given.",
     "memtrace search app.memtrace 0x55d0c8e4a2f0\n"
     "memtrace search app.memtrace 0x55d0c8e4a000 4k --sort lifetime\n"
     "memtrace search app.memtrace 0x55d0c8e4a2f0 --allocated ..3.2s --sort newest",
     OPTIONS_OF_LIST | OPTIONS_OF_BRANCH | OPTION_BIT(SORT_BLOCKS) | OPTION_BIT(TEMPORARY) |
         OPTION_BIT(REALLOC_CHAINS),
     .answer = command_search, .needs_every_block = true},

    {"findings", "TRACE", 1, 1, "double frees and other misuse of a heap",
     "Lists each with its stack, and the stacks of the block involved.",
     "memtrace findings app.memtrace", OPTIONS_OF_LIST, .answer = command_findings,
     .needs_every_block = true},

    {"frames", "TRACE", 1, 1, "the frames that allocate most",
     "A frame runs from one call of memtrace_frame() to the next.",
     "memtrace frames game.memtrace --sort count\n"
     "memtrace frames game.memtrace --heap malloc --top 5",
     OPTIONS_OF_LIST | OPTION_BIT(SORT_FRAMES), .answer = command_frames},

    {"fragmentation", "TRACE", 1, 1, "how full a heap's ranges are, and who keeps pages in use",
     "Maps each core of each heap, and the ranges that malloc's blocks lie in. The blame shares out\n"
     "the unused bytes of each 4 KiB page among the blocks in it. Filters other than --heap narrow\n"
     "the blame and the cell's blocks, and leave the map whole.",
     "memtrace fragmentation app.memtrace --heap malloc --by function\n"
     "memtrace fragmentation game.memtrace --at peak --heap Main --cell 4k\n"
     "memtrace fragmentation game.memtrace --heap Main --cell-at 0x7f3a40120000",
     OPTIONS_OF_TREE | OPTION_BIT(AT) | OPTION_BIT(CELL) | OPTION_BIT(CELL_AT),
     .answer = command_fragmentation, .needs_every_block = true},

    {"rss", "TRACE [FROM TO]", 1, 3, "where resident memory is, or where it grew",
     "Splits the kernel's figure into parts that add up, at the last sample before the moment, and\n"
     "shows who made the mappings. Filters narrow the mappings, and leave the parts whole.",
     "memtrace rss app.memtrace --at peak\n"
     "memtrace rss app.memtrace 1s end --by function",
     OPTIONS_OF_TREE | OPTION_BIT(AT), .answer = command_rss, .needs_every_block = true},
};

const struct command_group QUERY_COMMANDS = {"Looking at a trace", COMMANDS, COUNT_OF(COMMANDS)};
