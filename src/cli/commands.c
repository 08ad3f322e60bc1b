#include "cli/commands.h"

#define QUERY (OPTIONS_OF_FILTERS | OPTION_BIT(JSON) | OPTION_BIT(TOP))
#define GROUPING (OPTION_BIT(BY) | OPTION_BIT(PERSPECTIVE) | OPTION_BIT(DEPTH))
#define LIST (QUERY | OPTION_BIT(SKIP))
#define TREE (QUERY | GROUPING | OPTION_BIT(UNDER) | OPTION_BIT(SORT_TREE))
#define PLACES                                                                                     \
    (OPTION_BIT(SYMBOL_PATH) | OPTION_BIT(DEBUG_DIR) | OPTION_BIT(REMAP) | OPTION_BIT(SYSROOT) |   \
     OPTION_BIT(DEBUGINFOD))
#define NAMING (PLACES | OPTION_BIT(EXECUTABLE) | OPTION_BIT(QUIET))
#define SERVING (PLACES | OPTION_BIT(HTTP) | OPTION_BIT(NO_BROWSER))

const struct command COMMANDS[] = {
    {"record", "[--] PROGRAM [ARGUMENT...]", 1, SIZE_MAX,
     "run a program and record every heap event",
     "Without -o, the trace goes to PROGRAM.memtrace, or PROGRAM.2.memtrace if that exists.\n"
     "Exits as the program did, or with 125, 126 or 127 for a failure of its own, as env does.",
     "memtrace record -o app.memtrace -- ./app --level 2\n"
     "memtrace record --keep 500MiB -- ./server\n"
     "memtrace record --when-full drop --no-free-stacks -- ./game\n"
     "memtrace record --connect localhost:9811 -- ./game",
     2 * OPTION_BIT(QUIET) - 1, .run = command_record},

    {"mark", "PID LABEL", 2, 2, "name this moment of a running recording",
     "PID is the program's, or its recorder's. Any TIME can then be the label.",
     "memtrace mark 4711 'before the import'", 0, .act = command_mark},
    {"report", "TRACE", 1, 1, "the peak, what is left, what grows and the busiest sites",
     "One screen about a run. It checks the whole file for damage.",
     "memtrace report app.memtrace\n"
     "memtrace report app.memtrace --top 10 --thread 'worker*'",
     QUERY | GROUPING, .answer = command_report, .checks_whole_file = true},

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
     LIST | OPTION_BIT(AT) | OPTION_BIT(SORT_BLOCKS), .answer = command_blocks},

    {"search", "TRACE ADDRESS [SIZE]", 2, 3, "every block that ever overlapped an address range",
     "Finds the earlier owners of memory that was overwritten, oldest first.\n"
     "ADDRESS is hex, and SIZE is 1 unless given.",
     "memtrace search app.memtrace 0x55d0c8e4a2f0\n"
     "memtrace search app.memtrace 0x55d0c8e4a000 4k --sort lifetime\n"
     "memtrace search app.memtrace 0x55d0c8e4a2f0 --allocated ..3.2s --sort newest",
     LIST | OPTION_BIT(SORT_BLOCKS), .answer = command_search},

    {"findings", "TRACE", 1, 1, "double frees and other misuse of a heap",
     "Lists each with its stack, and the stacks of the block involved.",
     "memtrace findings app.memtrace", LIST, .answer = command_findings},
    {"frames", "TRACE", 1, 1, "the frames that allocate most",
     "A frame runs from one call of memtrace_frame() to the next.",
     "memtrace frames game.memtrace --sort count\n"
     "memtrace frames game.memtrace --heap malloc --top 5",
     LIST | OPTION_BIT(SORT_FRAMES), .answer = command_frames},
    {"fragmentation", "TRACE", 1, 1, "how full a heap's ranges are, and who keeps pages in use",
     "Maps each core of each heap, and the ranges that malloc's blocks lie in. The blame shares out\n"
     "the unused bytes of each 4 KiB page among the blocks in it. Filters other than --heap narrow\n"
     "the blame and the cell's blocks, and leave the map whole.",
     "memtrace fragmentation app.memtrace --heap malloc --by function\n"
     "memtrace fragmentation game.memtrace --at peak --heap Main --cell 4k\n"
     "memtrace fragmentation game.memtrace --heap Main --cell-at 0x7f3a40120000",
     TREE | OPTION_BIT(AT) | OPTION_BIT(CELL) | OPTION_BIT(CELL_AT),
     .answer = command_fragmentation},
    {"rss", "TRACE [FROM TO]", 1, 3, "where resident memory is, or where it grew",
     "Splits the kernel's figure into parts that add up, at the last sample before the moment, and\n"
     "shows who made the mappings. Filters narrow the mappings, and leave the parts whole.",
     "memtrace rss app.memtrace --at peak\n"
     "memtrace rss app.memtrace 1s end --by function",
     TREE | OPTION_BIT(AT), .answer = command_rss},

    {"trim", "TRACE FROM TO -o FILE", 3, 3, "copy a part of a trace to a smaller one",
     "Times stay as they were. Blocks that are live at FROM keep their stacks and ages.",
     "memtrace trim app.memtrace 10s 12s -o part.memtrace\n"
     "memtrace trim app.memtrace peak end -o rest.memtrace",
     OPTION_BIT(OUTPUT) | OPTION_BIT(QUIET), .answer = command_trim},
    {"import", "FILE -o OUT", 1, 1, "convert a raw or a legacy recording to a trace",
     "FILE is a raw recording from the API, or a legacy MemTrace .mtrace file or stream; - is standard\n"
     "input. The other commands read these too, but convert them every time.",
     "memtrace import game.raw -o game.memtrace --symbol-path build/bin\n"
     "memtrace import trace_1.mtrace -o old.memtrace",
     NAMING | OPTION_BIT(OUTPUT), .act = command_import},
    {"resolve", "TRACE", 1, 1, "add the function names that a trace lacks",
     "Changes the file in place. A raw recording becomes a trace.",
     "memtrace resolve app.memtrace\n"
     "memtrace resolve game.raw --symbol-path build/bin --debug-dir symbols",
     NAMING, .act = command_resolve},
    {"open", "[FILE...]", 0, SIZE_MAX - 1, "serve traces to a browser, and over HTTP",
     "Prints the URL, and runs until it is interrupted. With a directory, or with nothing, it serves that\n"
     "directory or the collector's.",
     "memtrace open app.memtrace\n"
     "memtrace open old.mtrace new.memtrace --http 127.0.0.1:8080 --no-browser",
     SERVING, .act = command_open},
    {"serve", "", 0, 0, "collect traces from programs over the network",
     "Programs connect with `memtrace record --connect`, the API or MEMTRACE_CONNECT, and legacy\n"
     "MemTrace clients as they are. Prints the URL of the UI and the HTTP API once both ports listen.",
     "memtrace serve\n"
     "memtrace serve --dir traces --listen 0.0.0.0:9811 --token s3cret --symbol-path build/bin",
     SERVING | OPTION_BIT(DIR) | OPTION_BIT(LISTEN) | OPTION_BIT(TOKEN) | OPTION_BIT(QUOTA) |
         OPTION_BIT(MAX_CLIENTS),
     .act = command_serve},
    {"options", "[KEY [VALUE]]", 0, 2, "show or set the saved options",
     "VALUE is a plain text, or JSON for a list; null goes back to the default. Flags win over options.",
     "memtrace options\n"
     "memtrace options TraceDirectory /srv/traces\n"
     "memtrace options SuppressedSymbols '[\"my_malloc\", \"Pool::*\"]'",
     OPTION_BIT(JSON), .act = command_options},
};

const size_t COMMAND_COUNT = COUNT_OF(COMMANDS);
