#include "cli/commands/recording/group.h"

static const struct command COMMANDS[] = {
    {"record", "[--] PROGRAM [ARGUMENT...]", 0, SIZE_MAX,
     "run a program and record every heap event",
     "Without -o, the trace goes to PROGRAM.memtrace, or PROGRAM.2.memtrace if that exists.\n"
     "Every other program that it starts, and every forked process, gets a file beside that one.\n"
     "Exits as the program did, or with 125, 126 or 127 for a failure of its own, as env does.",
     "memtrace record -o app.memtrace -- ./app --level 2\n"
     "memtrace record --snapshot exit -o app.memtrace -- ./app\n"
     "memtrace record --only cc1plus -- make -j2\n"
     "memtrace record --pid 4711 --duration 30s --sample 512k\n"
     "memtrace record --keep 500MiB -- ./server\n"
     "memtrace record --when-full drop --no-free-stacks -- ./game\n"
     "memtrace record --connect localhost:9811 -- ./game",
     2 * OPTION_BIT(QUIET) - 1, .run = command_record},

    {"mark", "PID LABEL", 2, 2, "name this moment of a running recording",
     "PID is the program's, or its recorder's. Any TIME can then be the label.",
     "memtrace mark 4711 'before the import'", 0, .act = command_mark},

    {"pause", "PID", 1, 1, "stop recording a process's blocks for a while",
     "The program then runs at nearly its own speed, and the trace has a gap.",
     "memtrace pause 4711", 0, .act = command_pause},

    {"resume", "PID", 1, 1, "go on after a pause",
     "Frees of blocks that were made meanwhile are no mistakes.", "memtrace resume 4711", 0,
     .act = command_resume},

    {"snapshot", "PID", 1, 1, "note who points to which block in a running recording",
     "The program stands still meanwhile. `leaks`, `why` and `retained` read the result.",
     "memtrace snapshot 4711", 0, .act = command_snapshot},
};

const struct command_group RECORDING_COMMANDS = {"Recording", COMMANDS, COUNT_OF(COMMANDS)};
