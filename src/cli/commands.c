#include "cli/commands.h"

#include "cli/commands/file/group.h"
#include "cli/commands/graph/group.h"
#include "cli/commands/query/group.h"
#include "cli/commands/recording/group.h"
#include "cli/commands/server/group.h"
#include "cli/commands/sharing/group.h"

const struct command_group *const COMMAND_GROUPS[] = {&RECORDING_COMMANDS,
                                                      &QUERY_COMMANDS,
                                                      &GRAPH_COMMANDS,
                                                      &SHARING_COMMANDS,
                                                      &FILE_COMMANDS,
                                                      &SERVER_COMMANDS,
                                                      NULL};

const struct command *command_at(size_t index) {
    for (const struct command_group *const *group = COMMAND_GROUPS; *group; group++) {
        if (index < (*group)->count)
            return &(*group)->commands[index];
        index -= (*group)->count;
    }
    return NULL;
}
