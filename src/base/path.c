#include "base/path.h"

#include <string.h>

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_last_element(const char *path) {
    path = path_base_name(path);
    const char *backslash = strrchr(path, '\\');
    return backslash ? backslash + 1 : path;
}
