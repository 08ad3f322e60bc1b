// Names of frames without what changes from run to run, or from build to build.
#pragma once

#include "trace/model/catalog.h"

struct stable_names {
    const struct catalog *catalog;
    bool *is_rebuilt;            // By module: the counterpart has only other builds of it.
    struct map shared_addresses; // The counterpart's frames that lie in no module.
};

// `counterpart` may be NULL.
void stable_names_init(struct stable_names *names, const struct catalog *catalog,
                       const struct catalog *counterpart);
void stable_names_free(struct stable_names *names);

// For one of the frame's calls, which trees show as `name`. The caller frees it.
char *stable_name(const struct stable_names *names, struct frame_id frame, const char *name);
