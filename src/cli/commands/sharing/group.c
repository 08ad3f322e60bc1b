#include "cli/commands/sharing/group.h"

#include "engine/queries/compare/check.h"
#include "engine/queries/compare/diff.h"
#include "export/query.h"

static const struct command COMMANDS[] = {
    {
        .syntax = &DIFF_QUERY.syntax,
        .summary = "what changed between two runs, two builds or two dumps",
        .description =
            "Shows B less A, each at its own moment of that name. Stacks match by their functions' names,\n"
            "so moved addresses and shifted lines make no difference.\n"
            "Object dumps go --by class,holder; give --dump twice to pick one from each log.",
        .examples =
            "memtrace diff old.memtrace new.memtrace --at peak\n"
            "memtrace diff old.memtrace new.memtrace --at 'Level 1 loaded' --by asset-path\n"
            "memtrace diff old.memtrace new.memtrace --measure allocations --by function\n"
            "memtrace diff old.memtrace new.memtrace --measure rss --at peak\n"
            "memtrace diff before.json after.json --depth 1",
        .act = command_diff,
    },
    {
        .syntax = &CHECK_QUERY.syntax,
        .summary = "fail a CI job when a run exceeds its limits",
        .description =
            "Exits with 3 when a rule fails, and shows the stacks behind it. Every process of the run is\n"
            "judged by itself, but for shells and wrappers. A run that lacks something that bears on a rule\n"
            "fails, and so does a rule that matches nothing. --at moves --max-live, --max-leaked and\n"
            "--max-growth.\n\n"
            "A budget is JSON, with comments if you like:\n"
            "  {\"rules\": [\n"
            "    {\"name\": \"quiet frames\", \"each\": \"frame\", \"heap\": \"malloc\", \"max-allocations\": 0},\n"
            "    {\"scope\": \"asset=*.texture\", \"max-peak\": \"512 MiB\"},\n"
            "    {\"from\": \"Level * start\", \"to\": \"Level * unloaded\", \"max-left\": 0}]}\n"
            "Limits: max-peak, max-live, max-left, max-allocations, max-allocated, max-leaked, max-findings,\n"
            "max-rss, max-growth. Filters: heap, thread, scope, in, min-size, max-size, allocated, freed.\n"
            "Times: each, from, to, at. Others: name, measure, may-match-nothing.",
        .examples = "memtrace check app.memtrace --max-peak 512MiB --max-findings 0\n"
                    "memtrace check new.memtrace --baseline old.memtrace --max-growth 5%\n"
                    "memtrace check game.memtrace --budget budget.json --junit memory.xml",
        .run = command_check,
    },
    {
        .syntax = &EXPORT_QUERY.syntax,
        .summary = "write a trace for pprof, a browser, SQL or other tools",
        .description =
            "pprof, folded, speedscope and csv hold the blocks that are live at --at, or with --measure\n"
            "allocations all that were made until then; --from leaves out older ones. massif, heaptrack,\n"
            "parquet and html cover --from to --to. An OUT that ends in .gz or .zst is compressed.\n\n"
            "Only parquet takes several traces. In --run and --build, {name} and {dir} stand for each\n"
            "trace's name and its directory's.",
        .examples =
            "memtrace export app.memtrace --format html -o report.html\n"
            "memtrace export app.memtrace --format pprof --at peak -o heap.pb.gz\n"
            "memtrace export app.memtrace --format folded --measure allocations -o made.folded\n"
            "memtrace export app.memtrace --format csv --by function -o functions.csv\n"
            "memtrace export mon/app.memtrace tue/app.memtrace --format parquet --run {dir} -o fleet",
        .act = command_export,
    },
};

const struct command_group SHARING_COMMANDS = {
    .title = "Comparing and sharing", .commands = COMMANDS, .count = COUNT_OF(COMMANDS)};
