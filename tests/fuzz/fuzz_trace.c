// Any file, through every command that reads a trace.
#include "support.h"
#include "trace_mutator.h"

#include "analysis/replay/script.h"
#include "base/bytes.h"
#include "trace/read/trace.h"

#include <string.h>

static const char *const QUESTIONS[] = {
    "report --json",
    "report --heap * --min-size 2",
    "timeline --points 7",
    "timeline --json --points 5 --by function --from 1.5 --to 7",
    "timeline --points 3 --by size --thread *",
    "heap --at 3 --by thread,size,lifetime,asset-type,asset-path,component,scope:level",
    "heap --at event:4 --by callers,file,module --hide *a* --top 1 --depth 3 --json",
    "heap --at peak --heap *a* --in *e* --sort name",
    "allocations --temporary --scope asset=* --allocated frame:1.. --sort count",
    "delta start 5",
    "delta event:2 frame:2 --net",
    "blocks --at 6 --json --sort address",
    "search 0 0xffffffffffffffff --sort lifetime --freed 2..",
    "findings",
    "source * --top 3",
    "heap --by own-callers,line --not-own *e* --json",
    "frames --sort count",
    "fragmentation --at 6 --cell 1024TiB --cell-at 0x1000 --json",
    "fragmentation --cell 1024TiB --by callers",
    "rss --at event:2",
    "rss start end --json",
    "leaks --by function,lifetime",
    "trim start end -o OUT",
    "trim event:3 7 -o OUT",
};

static struct memory_file input, output;

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    input = memory_file_create();
    output = memory_file_create();
    return 0;
}

static bool ask(const char *question, char *path) {
    return fuzz_ask(question, path, output.path);
}

// All of `replay` but the player, whose process would take too long to start.
static void make_replay_script(void) {
    struct error err;
    CLEANUP(trace_cleanup) struct trace *trace = trace_open(input.path, TRACE_CHECK_ALL, &err);
    CLEANUP(replay_plan_free) struct replay_plan plan = {.trace = trace, .step_count = 5};
    struct script_facts facts = {0};
    if (trace && replay_plan_make(&plan, &err))
        REQUIRE(script_run(&plan, (struct script_sink){0}, &facts, &err));
    array_free(&facts.points);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(array_cleanup) byte_array file = {0};
    bytes_append(&file, data, size);
    // A finished file ends in a 0. Some others keep wrong checksums, to be met as damage.
    if (size == 0 || data[size - 1] % 2 == 0)
        trace_repair_checksums(file.items, size);
    memory_file_set(&input, file.items, size);
    // The other commands try the directory first. If neither way opens it, they have no more to do.
    if (!ask("info", input.path) && !ask("heap", input.path))
        return 0;
    for (size_t i = 0; i < COUNT_OF(QUESTIONS); i++)
        if (ask(QUESTIONS[i], input.path) && strstr(QUESTIONS[i], "OUT"))
            REQUIRE(ask("info", output.path));
    make_replay_script();
    return 0;
}
