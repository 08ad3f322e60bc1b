#include "settings/places.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/os/file_system.h"
#include "base/os/program.h"
#include "base/os/system.h"

#include <stdlib.h>
#include <string.h>

char *places_expand(const char *path) {
    if (path[0] != '~' || (path[1] && !strchr(SYSTEM_PATH_SEPARATORS, path[1])))
        return memory_copy_text(path);
    CLEANUP(memory_cleanup) char *home = program_user_directory(USER_HOME);
    return memory_format("%s%s", home, path + 1);
}

static char *under(const char *variable, enum user_directory usual, const char *rest) {
    const char *value = getenv(variable);
    CLEANUP(memory_cleanup)
    char *base =
        value && path_is_absolute(value) ? memory_copy_text(value) : program_user_directory(usual);
    return memory_format("%s/memtrace%s", base, rest);
}

char *places_config_directory(void) {
    return under("XDG_CONFIG_HOME", USER_CONFIG, "");
}

char *places_options_file(void) {
    return under("XDG_CONFIG_HOME", USER_CONFIG, "/options.json");
}

char *places_trace_directory(void) {
    return under("XDG_DATA_HOME", USER_DATA, "/traces");
}

char *places_seed_file(void) {
    CLEANUP(memory_cleanup) char *own = program_own_path();
    return own ? memory_format("%.*sDefaultOptions.json", (int)(path_base_name(own) - own), own)
               : NULL;
}
