#include "cli/commands.h"

#include "cli/commands_file.h"
#include "cli/commands_graph.h"
#include "cli/commands_query.h"
#include "cli/commands_recording.h"
#include "cli/commands_server.h"
#include "cli/commands_sharing.h"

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
