#include "cli/commands_graph.h"

const struct command_group GRAPH_COMMANDS = {"Who holds what", NULL, 0};
