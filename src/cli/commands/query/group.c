#include "cli/commands/query/group.h"

#include "engine/queries/blocks/findings.h"
#include "engine/queries/blocks/lists.h"
#include "engine/queries/blocks/trees.h"
#include "engine/queries/code/source.h"
#include "engine/queries/run/info.h"
#include "engine/queries/run/report.h"
#include "engine/queries/space/fragmentation.h"
#include "engine/queries/space/replay.h"
#include "engine/queries/space/rss.h"
#include "engine/queries/time/frames.h"
#include "engine/queries/time/growth.h"
#include "engine/queries/time/moment.h"
#include "engine/queries/time/timeline.h"

static const struct command COMMANDS[] = {
    {
        .syntax = &REPORT_QUERY.syntax,
        .summary = "the peak, what is left, what grows and the busiest sites",
        .description = "One screen about a run. It checks the whole file for damage.",
        .examples = "memtrace report app.memtrace\n"
                    "memtrace report app.memtrace --top 10 --thread 'worker*'",
        .act = command_report,
    },
    {
        .syntax = &INFO_QUERY.syntax,
        .summary = "what was recorded: totals, heaps, marks and gaps",
        .description =
            "It checks the whole file for damage. The JSON also lists the modules, with their build ids.",
        .examples = "memtrace info app.memtrace\n"
                    "memtrace info app.memtrace --json",
        .act = command_info,
    },
    {
        .syntax = &TIMELINE_QUERY.syntax,
        .summary = "live bytes over time",
        .description = "Each step shows its exact maximum, so no peak is lost however brief.",
        .examples = "memtrace timeline app.memtrace\n"
                    "memtrace timeline app.memtrace --from 2s --to 2.5s --by function\n"
                    "memtrace timeline app.memtrace --in load_level --points 1000 --json",
        .act = command_timeline,
    },
    {
        .syntax = &MOMENT_QUERY.syntax,
        .summary = "where a time lies: in seconds, in which frame, between which marks",
        .description = "Takes any TIME that the other commands take.",
        .examples = "memtrace moment app.memtrace --at peak\n"
                    "memtrace moment app.memtrace --at event:1000 --json",
        .act = command_moment,
    },
    {
        .syntax = &HEAP_QUERY.syntax,
        .summary = "what was live at any moment, and who allocated it",
        .description = "Groups the live blocks into a tree.",
        .examples = "memtrace heap app.memtrace --at peak\n"
                    "memtrace heap app.memtrace --at 1.5 --by callers\n"
                    "memtrace heap app.memtrace --by thread,function --sort count",
        .act = command_heap,
    },
    {
        .syntax = &ALLOCATIONS_QUERY.syntax,
        .summary = "all blocks ever made",
        .description = "Groups every allocation of the run into a tree.",
        .examples = "memtrace allocations app.memtrace --by function --sort count\n"
                    "memtrace allocations app.memtrace --temporary --by callers\n"
                    "memtrace allocations app.memtrace --by size,lifetime\n"
                    "memtrace allocations app.memtrace --allocated 1s..2s --freed 5s..",
        .act = command_allocations,
    },
    {
        .syntax = &DELTA_QUERY.syntax,
        .summary = "what was made since one moment and is live at another",
        .description = "Frees of older blocks count only with --net.",
        .examples = "memtrace delta app.memtrace 1s end\n"
                    "memtrace delta app.memtrace start peak --net --by function",
        .act = command_delta,
    },
    {
        .syntax = &GROWTH_QUERY.syntax,
        .summary = "the sites that keep growing, and how fast",
        .description =
            "Judges each site by the floor that its live bytes keep as time passes, so memory that comes and\n"
            "goes hides no leak. Sites that grow and then level off are listed apart, as warm-up.",
        .examples = "memtrace growth app.memtrace\n"
                    "memtrace growth app.memtrace --by callers --heap malloc\n"
                    "memtrace growth server.memtrace --from end-10m --by thread",
        .act = command_growth,
    },
    {
        .syntax = &SOURCE_QUERY.syntax,
        .summary = "the code, with live bytes, allocations and leaks beside each line",
        .description =
            "Reads only source files under the working directory, --source-dir or the target of a\n"
            "remapping, unless the trace holds them. A file that differs from the build is marked.",
        .examples = "memtrace source app.memtrace load_level --at peak\n"
                    "memtrace source app.memtrace cache.cpp --source-dir ~/src/app",
        .act = command_source,
    },
    {
        .syntax = &BLOCKS_QUERY.syntax,
        .summary = "the live blocks themselves",
        .description =
            "Lists each block with the stacks of its allocation and of its later free, largest first.",
        .examples = "memtrace blocks app.memtrace --at peak --top 5\n"
                    "memtrace blocks app.memtrace --in parse_file --sort address --json",
        .act = command_blocks,
    },
    {
        .syntax = &SEARCH_QUERY.syntax,
        .summary = "every block that ever overlapped an address range",
        .description = "Finds the earlier owners of memory that was overwritten, oldest first.\n"
                       "ADDRESS is hex, and SIZE is 1 unless given.",
        .examples = "memtrace search app.memtrace 0x55d0c8e4a2f0\n"
                    "memtrace search app.memtrace 0x55d0c8e4a000 4k --sort lifetime\n"
                    "memtrace search app.memtrace 0x55d0c8e4a2f0 --allocated ..3.2s --sort newest",
        .act = command_search,
    },
    {
        .syntax = &FINDINGS_QUERY.syntax,
        .summary = "crashes, failed allocations, double frees and other misuse",
        .description = "Lists each with its stack, and the stacks of the block involved.",
        .examples = "memtrace findings app.memtrace",
        .act = command_findings,
    },
    {
        .syntax = &FRAMES_QUERY.syntax,
        .summary = "the frames that allocate most",
        .description = "A frame runs from one call of memtrace_frame() to the next.",
        .examples = "memtrace frames game.memtrace --sort count\n"
                    "memtrace frames game.memtrace --heap malloc --top 5",
        .act = command_frames,
    },
    {
        .syntax = &FRAGMENTATION_QUERY.syntax,
        .summary = "how full a heap's ranges are, and who keeps pages in use",
        .description =
            "Maps each core of each heap, and the ranges that malloc's blocks lie in. The blame shares out\n"
            "the unused bytes of each 4 KiB page among the blocks in it. Filters other than --heap narrow\n"
            "the blame and the cell's blocks, and leave the map whole. On a small heap, and for the output of\n"
            "MicroPython's mem_info(1), it lists the blocks that split the free space.",
        .examples = "memtrace fragmentation app.memtrace --heap malloc --by function\n"
                    "memtrace fragmentation game.memtrace --at peak --heap Main --cell 4k\n"
                    "memtrace fragmentation game.memtrace --heap Main --cell-at 0x7f3a40120000",
        .act = command_fragmentation,
    },
    {
        .syntax = &RSS_QUERY.syntax,
        .summary = "where resident memory is, or where it grew",
        .description =
            "Splits the kernel's figure into parts that add up, at the last sample before the moment, and\n"
            "shows who made the mappings. Filters narrow the mappings, and leave the parts whole.",
        .examples = "memtrace rss app.memtrace --at peak\n"
                    "memtrace rss app.memtrace 1s end --by function",
        .act = command_rss,
    },
    {
        .syntax = &REPLAY_QUERY.syntax,
        .summary = "which allocator, or setting of glibc's, would use less memory",
        .description =
            "Makes the trace's calls again on each allocator, in a process of its own, and gives the resident\n"
            "memory that the program would have had. It tries glibc, glibc-1-arena, glibc-2-arenas,\n"
            "glibc-4-arenas, glibc-low-trim and glibc-low-mmap, and those of jemalloc, tcmalloc and mimalloc\n"
            "that are installed. It needs Linux.",
        .examples = "memtrace replay app.memtrace\n"
                    "memtrace replay app.memtrace --allocator jemalloc --allocator ./libmine.so",
        .act = command_replay,
    },
};

const struct command_group QUERY_COMMANDS = {
    .title = "Looking at a trace", .commands = COMMANDS, .count = COUNT_OF(COMMANDS)};
