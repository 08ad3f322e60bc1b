#include "cli/commands_sharing.h"

const struct command_group SHARING_COMMANDS = {"Comparing and sharing", NULL, 0};
