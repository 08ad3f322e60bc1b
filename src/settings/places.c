#include "settings/places.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

char *places_expand(const char *path) {
    if (path[0] != '~' || (path[1] && path[1] != '/'))
        return memory_copy_text(path);
    const char *home = getenv("HOME");
    if (home && *home)
        return memory_format("%s%s", home, path + 1);
    struct passwd entry, *found = NULL;
    char buffer[4096];
    getpwuid_r(getuid(), &entry, buffer, sizeof buffer, &found);
    return memory_format("%s%s", found ? found->pw_dir : "", path + 1);
}

static char *under(const char *variable, const char *fallback, const char *rest) {
    const char *value = getenv(variable);
    CLEANUP(memory_cleanup) char *base = places_expand(value && *value == '/' ? value : fallback);
    return memory_format("%s/memtrace%s", base, rest);
}

char *places_config_directory(void) {
    return under("XDG_CONFIG_HOME", "~/.config", "");
}

char *places_options_file(void) {
    return under("XDG_CONFIG_HOME", "~/.config", "/options.json");
}

char *places_trace_directory(void) {
    return under("XDG_DATA_HOME", "~/.local/share", "/traces");
}

char *places_seed_file(void) {
    CLEANUP(memory_cleanup) char *own = realpath("/proc/self/exe", NULL);
    return own ? memory_format("%.*sDefaultOptions.json", (int)(path_base_name(own) - own), own)
               : NULL;
}
