#include "cli/commands/recording/group.h"

static const struct command COMMANDS[] = {
    {
        .syntax =
            &(const struct syntax){
                .name = "record",
                .operands = "[--] PROGRAM [ARGUMENT...]",
                .least_operands = 0,
                .most_operands = ANY_NUMBER,
                .options = OPTION_LIST(
                    OPTION_OUTPUT, OPTION_CONNECT, OPTION_NO_FREE_STACKS, OPTION_NO_PYTHON_OBJECTS,
                    OPTION_ALL_FRAMES, OPTION_WHEN_FULL, OPTION_MAX_WAIT, OPTION_RING_SIZE,
                    OPTION_KEEP, OPTION_SNAPSHOT, OPTION_ONLY, OPTION_PID, OPTION_DURATION,
                    OPTION_SAMPLE, OPTION_PAUSED, OPTION_HOOK, OPTION_HOOK_FILE, OPTION_DEBUG_DIR,
                    OPTION_CLOCK, OPTION_QUIET)},
        .summary = "run a program and record every heap event",
        .description =
            "Without -o, the trace goes to PROGRAM.memtrace, or PROGRAM.2.memtrace if that exists.\n"
            "Every other program that it starts, and every forked process, gets a file beside that one.\n"
            "Under Python's frames, the interpreter's own are recorded only with --all-frames.\n"
            "--pid, --snapshot, --hook and the frames of Python need Linux.\n"
            "Exits as the program did, or with 125, 126 or 127 for a failure of its own, as env does.",
        .examples = "memtrace record -o app.memtrace -- ./app --level 2\n"
                    "memtrace record --snapshot exit -o app.memtrace -- ./app\n"
                    "memtrace record --snapshot peak,crash -- ./app\n"
                    "memtrace record --only cc1plus -- make -j2\n"
                    "memtrace record --pid 4711 --duration 30s --sample 512k\n"
                    "memtrace record --keep 500MiB -- ./server\n"
                    "memtrace record --when-full drop --no-free-stacks -- ./game\n"
                    "memtrace record --connect localhost:9811 -- ./game",
        .run = command_record,
        .takes_command_line = true,
    },
    {
        .syntax =
            &(const struct syntax){
                .name = "mark", .operands = "PID LABEL", .least_operands = 2, .most_operands = 2},
        .summary = "name this moment of a running recording",
        .description = "PID is the program's, or its recorder's. Any TIME can then be the label.",
        .examples = "memtrace mark 4711 'before the import'",
        .act = command_mark,
    },
    {
        .syntax =
            &(const struct syntax){
                .name = "pause", .operands = "PID", .least_operands = 1, .most_operands = 1},
        .summary = "stop recording a process's blocks for a while",
        .description = "The program then runs at nearly its own speed, and the trace has a gap.",
        .examples = "memtrace pause 4711",
        .act = command_pause,
    },
    {
        .syntax =
            &(const struct syntax){
                .name = "resume", .operands = "PID", .least_operands = 1, .most_operands = 1},
        .summary = "go on after a pause",
        .description = "Frees of blocks that were made meanwhile are no mistakes.",
        .examples = "memtrace resume 4711",
        .act = command_resume,
    },
    {
        .syntax = &(const struct syntax){.name = "snapshot",
                                         .operands = "PID",
                                         .least_operands = 1,
                                         .most_operands = 1,
                                         .options = OPTION_LIST(OPTION_OUTPUT, OPTION_DEBUG_DIR)},
        .summary = "note who points to which block in a running process",
        .description =
            "The program stands still meanwhile. `leaks`, `why` and `retained` read the result.\n"
            "If it is being recorded, the snapshot goes into that trace. Otherwise, or with -o, it\n"
            "becomes a trace of this one moment, named as by `record`.\n"
            "Blocks that are older than any recording are found by reading glibc's heap. It needs Linux.",
        .examples = "memtrace snapshot 4711\n"
                    "memtrace snapshot 4711 -o bloated.memtrace",
        .act = command_snapshot,
    },
};

const struct command_group RECORDING_COMMANDS = {
    .title = "Recording", .commands = COMMANDS, .count = COUNT_OF(COMMANDS)};
