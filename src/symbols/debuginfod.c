#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void *find(const char *name) {
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    return library ? dlsym(library, name) : NULL;
}

bool debuginfod_check(struct error *err) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")]) {
        error_set(err, "--debuginfod has no server to ask");
        return error_add_hint(err, "set DEBUGINFOD_URLS to its address");
    }
    if (find("debuginfod_begin"))
        return true;
    error_set(err, "--debuginfod needs libdebuginfod.so.1");
    return error_add_hint(err, "install it; on Debian and Ubuntu the package is libdebuginfod1");
}

int debuginfod_fetch(const char *build_id) {
    void *(*begin)(void) = find("debuginfod_begin");
    int (*fetch)(void *, const char *, int, char **) = find("debuginfod_find_debuginfo");
    void (*end)(void *) = find("debuginfod_end");
    // The id comes from a trace, and becomes part of a URL and of a path.
    bool is_hex = *build_id && !build_id[strspn(build_id, "0123456789abcdef")];
    void *client = is_hex && begin && fetch && end ? begin() : NULL;
    if (!client)
        return -1;
    int fd = fetch(client, build_id, 0, NULL);
    end(client);
    return fd < 0 ? -1 : fd;
}
