#include "cli/commands/recording/group.h"

const struct command_group RECORDING_COMMANDS = {.title = "To record, use memtrace-run.exe"};
