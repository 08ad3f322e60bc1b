#include "cli/commands_sharing.h"

static const struct command COMMANDS[] = {
    {"diff", "A B", 2, 2, "what changed between two runs, two builds or two dumps",
     "Shows B less A, each at its own moment of that name. Stacks match by their functions' names,\n"
     "so moved addresses and shifted lines make no difference.\n"
     "Object dumps go --by class,holder; give --dump twice to pick one from each log.",
     "memtrace diff old.memtrace new.memtrace --at peak\n"
     "memtrace diff old.memtrace new.memtrace --at 'Level 1 loaded' --by asset-path\n"
     "memtrace diff old.memtrace new.memtrace --measure allocations --by function\n"
     "memtrace diff before.json after.json --depth 1",
     OPTIONS_OF_TREE | OPTION_BIT(AT) | OPTION_BIT(MEASURE) | OPTION_BIT(DUMP),
     .act = command_diff},
};

const struct command_group SHARING_COMMANDS = {"Comparing and sharing", COMMANDS,
                                               COUNT_OF(COMMANDS)};
