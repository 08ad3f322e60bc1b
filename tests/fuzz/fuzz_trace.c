// Any file, through every command that reads a trace.
#include "support.h"
#include "trace_mutator.h"

#include "base/bytes.h"
#include "cli/commands.h"
#include "cli/query.h"

#include <string.h>

// The trace's path goes after the first word, and OUT stands for a file to write.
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
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(question);
    char *rest = copy, *words[24] = {path};
    const char *name = strsep(&rest, " ");
    for (size_t count = 1; rest; count++) {
        char *word = strsep(&rest, " ");
        words[count] = strcmp(word, "OUT") == 0 ? output.path : word;
    }
    const struct command *command = COMMANDS;
    while (strcmp(command->name, name) != 0)
        command++;
    struct error err = {0};
    CLEANUP(arguments_free) struct arguments arguments = {0};
    REQUIRE(arguments_parse(&arguments, command, words, &err));
    bool is_answered = query_run(&arguments, &err);
    REQUIRE(is_answered || (*err.message && err.kind != ERROR_USAGE));
    return is_answered;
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
    return 0;
}
