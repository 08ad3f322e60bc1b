#include "base/path.h"

#include "base/os/system.h"

#include <string.h>

const char *path_base_name(const char *path) {
    for (const char *separator = SYSTEM_PATH_SEPARATORS; *separator; separator++) {
        const char *last = strrchr(path, *separator);
        path = last ? last + 1 : path;
    }
    return path;
}

const char *path_last_element(const char *path) {
    path = path_base_name(path);
    const char *backslash = strrchr(path, '\\');
    return backslash ? backslash + 1 : path;
}
