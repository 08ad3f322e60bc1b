// Where memtrace keeps a user's files. The caller frees each path.
#pragma once

// $XDG_CONFIG_HOME/memtrace, or ~/.config/memtrace. On Windows, %APPDATA% is in the place of
// ~/.config, and %LOCALAPPDATA% in that of ~/.local/share.
char *places_config_directory(void);
char *places_options_file(void);
// $XDG_DATA_HOME/memtrace/traces, or ~/.local/share/memtrace/traces.
char *places_trace_directory(void);
// NULL if the executable's own place is not known.
char *places_seed_file(void);

// With "~/" spelled out.
char *places_expand(const char *path);
