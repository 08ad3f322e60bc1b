#include "cli/commands/file/group.h"

#define NAMING (OPTIONS_OF_PLACES | OPTION_BIT(EXECUTABLE) | OPTION_BIT(QUIET))

static const struct command COMMANDS[] = {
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
     NAMING | OPTION_BIT(PROGRESS), .act = command_resolve},

    {"generate", "man|markdown|bash|zsh|fish", 1, 1, "print the man page, or a shell's completions",
     "An installation has these in place already.",
     "memtrace generate man\n"
     "memtrace generate bash",
     0, .act = command_generate},
};

const struct command_group FILE_COMMANDS = {"Files", COMMANDS, COUNT_OF(COMMANDS)};
