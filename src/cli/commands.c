#include "cli/commands.h"

#include "base/text/suggest.h"
#include "cli/commands/file/group.h"
#include "cli/commands/graph/group.h"
#include "cli/commands/query/group.h"
#include "cli/commands/recording/group.h"
#include "cli/commands/server/group.h"
#include "cli/commands/sharing/group.h"

#include <string.h>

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

const struct command *command_find(const char *name, struct error *err) {
    struct suggestions suggestions = {.wanted = name};
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (strcmp(command->syntax->name, name) == 0)
            return command;
        suggestions_consider(&suggestions, command->syntax->name);
    }
    error_usage(err, "memtrace has no command called \"%s\"", name);
    error_add_hint(err, "%s`memtrace --help` lists the commands", suggestions_text(&suggestions));
    return NULL;
}
