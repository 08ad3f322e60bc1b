#include "server/option_check.h"

#include "base/os/file.h"
#include "base/os/file_system.h"
#include "base/path.h"
#include "server/listener.h"
#include "settings/places.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_UNPRIVILEGED_PORT = 1024 };

static bool check_place(const char *text, const char *name, struct error *err) {
    struct network_place place = {.host = "127.0.0.1"};
    if (!listener_read_place(text, name, &place, err))
        return false;
    // A program may be waiting to connect to the port itself, so it is tried only for permission.
    if (place.port >= FIRST_UNPRIVILEGED_PORT)
        place.port = 0;
    struct listener listener;
    if (listener_open(&listener, &place, name, err)) {
        fd_cleanup(&listener.fd);
        return true;
    }
    return errno == EADDRINUSE; // Perhaps by the server that is running now.
}

// It is made when it is first needed, so what counts is the nearest part of it that exists.
static bool check_directory(const char *text, const char *name, struct error *err) {
    CLEANUP(memory_cleanup) char *path = places_expand(text);
    bool is_absolute = path_is_absolute(path);
    struct stat status;
    while (*path && stat(path, &status) != 0) {
        // A name and the separator before it go in turn, since a root such as C:\ needs its own.
        size_t parent_length = (size_t)(path_base_name(path) - path);
        path[path[parent_length] ? parent_length : parent_length - 1] = '\0';
    }
    // An absolute path of which nothing exists is on a drive that is not there.
    const char *nearest = *path ? path : is_absolute ? text : ".";
    if (stat(nearest, &status) == 0) {
        errno = ENOTDIR;
        if (S_ISDIR(status.st_mode) && access(nearest, W_OK) == 0)
            return true;
    }
    error_from_errno(err, "%s cannot be %s, because of %s", name, text, nearest);
    return error_add_hint(err, "give a directory that you may write to");
}

static bool check_token(const char *text, const char *name, struct error *err) {
    if (strlen(text) < NETWORK_TOKEN_BYTES)
        return true;
    error_set(err, "%s cannot have %zu bytes", name, strlen(text));
    return error_add_hint(err, "give at most %d", NETWORK_TOKEN_BYTES - 1);
}

static bool is_usable(enum setting setting, const char *text, struct error *err) {
    const char *name = setting_name(setting);
    switch (setting) {
    case SETTING_BIND_ADDRESS:
    case SETTING_BIND_PORT:
    case SETTING_HTTP_ADDRESS:
        return check_place(text, name, err);
    case SETTING_TRACE_DIRECTORY:
        return check_directory(text, name, err);
    case SETTING_CLIENT_TOKEN:
        return check_token(text, name, err);
    default:
        return true;
    }
}

bool option_check(enum setting setting, const char *text, struct error *err) {
    if (!*text || is_usable(setting, text, err))
        return true;
    err->kind = ERROR_USAGE;
    return false;
}
