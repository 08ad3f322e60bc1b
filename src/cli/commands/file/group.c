#include "cli/commands/file/group.h"

#include "inputs/resolve.h"

static const struct command COMMANDS[] = {
    {
        .syntax = &TRIM_QUERY.syntax,
        .summary = "copy a part of a trace to a smaller one",
        .description =
            "Times stay as they were. Blocks that are live at FROM keep their stacks and ages.",
        .examples = "memtrace trim app.memtrace 10s 12s -o part.memtrace\n"
                    "memtrace trim app.memtrace peak end -o rest.memtrace",
        .act = command_trim,
    },
    {
        .syntax = &(const struct syntax){.name = "import",
                                         .operands = "FILE -o OUT",
                                         .least_operands = 1,
                                         .most_operands = 1,
                                         .options =
                                             OPTION_LIST(PLACE_OPTIONS, OPTION_EXECUTABLE,
                                                         OPTION_BAUD, OPTION_QUIET, OPTION_OUTPUT)},
        .summary = "convert another recording to a trace, or record from a device",
        .description =
            "FILE is a raw recording from the API, a capture of a device's serial line, a dump of its RAM, or a\n"
            "legacy MemTrace .mtrace file or stream; - is standard input. The other commands read these too, but\n"
            "convert them every time. A serial port, or a debug probe's tcp://HOST:PORT, is read live until Ctrl-C\n"
            "or the device's memtrace_shutdown.",
        .examples =
            "memtrace import game.raw -o game.memtrace --symbol-path build/bin\n"
            "memtrace import /dev/ttyACM0 --baud 921600 --symbol-path build -o node.memtrace\n"
            "memtrace import trace_1.mtrace -o old.memtrace",
        .act = command_import,
    },
    {
        .syntax = &RESOLVE_SYNTAX,
        .summary = "add the function names that a trace lacks",
        .description =
            "Changes the file in place. A raw recording becomes a trace. --embed-source also stores\n"
            "the source files of own code in it, for someone who does not have them.",
        .examples = "memtrace resolve app.memtrace\n"
                    "memtrace resolve game.raw --symbol-path build/bin --debug-dir symbols\n"
                    "memtrace resolve app.memtrace --embed-source",
        .act = command_resolve,
    },
    {
        .syntax = &(const struct syntax){.name = "generate",
                                         .operands = "viewer|man|markdown|bash|zsh|fish",
                                         .least_operands = 1,
                                         .most_operands = 1},
        .summary = "print the viewer, the man page, or a shell's completions",
        .description =
            "The viewer is one HTML file that shows any trace or dump that is dropped on it, with\n"
            "nothing installed. An installation has the others in place already.",
        .examples = "memtrace generate viewer > viewer.html\n"
                    "memtrace generate man\n"
                    "memtrace generate bash",
        .act = command_generate,
    },
};

const struct command_group FILE_COMMANDS = {
    .title = "Files", .commands = COMMANDS, .count = COUNT_OF(COMMANDS)};
