#include "cli/commands/server/group.h"

#define SERVING (OPTIONS_OF_PLACES | OPTION_BIT(HTTP) | OPTION_BIT(NO_BROWSER))

static const struct command COMMANDS[] = {
    {"open", "[FILE...]", 0, SIZE_MAX - 1, "look at traces or object dumps in a browser",
     "Prints the URL, and runs until it is interrupted. With a directory, or with nothing, it serves that\n"
     "directory or the collector's.",
     "memtrace open app.memtrace\n"
     "memtrace open old.mtrace new.memtrace --http 127.0.0.1:8080 --no-browser",
     SERVING, .act = command_open},

    {"serve", "", 0, 0, "collect traces from programs over the network",
     "Programs connect with `memtrace record --connect`, the API or MEMTRACE_CONNECT, and legacy\n"
     "MemTrace clients as they are. Prints the URL of the UI and the HTTP API once both ports listen.",
     "memtrace serve\n"
     "memtrace serve --dir traces --listen 0.0.0.0:9811 --token s3cret --symbol-path build/bin",
     SERVING | OPTION_BIT(DIR) | OPTION_BIT(LISTEN) | OPTION_BIT(TOKEN) | OPTION_BIT(QUOTA) |
         OPTION_BIT(MAX_CLIENTS),
     .act = command_serve},

    {"options", "[KEY [VALUE]]", 0, 2, "show or set the saved options",
     "VALUE is a plain text, or JSON for a list; null goes back to the default. Flags win over options.",
     "memtrace options\n"
     "memtrace options TraceDirectory /srv/traces\n"
     "memtrace options SuppressedSymbols '[\"my_malloc\", \"Pool::*\"]'",
     OPTION_BIT(JSON), .act = command_options},
};

const struct command_group SERVER_COMMANDS = {"The UI and the collector", COMMANDS,
                                              COUNT_OF(COMMANDS)};
