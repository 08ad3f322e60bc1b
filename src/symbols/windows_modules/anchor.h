// Finds where a legacy MemTrace program's executable was loaded, from the one address that its
// stream gives: that of MemTrace::InitCommon.
#pragma once

#include "base/error.h"

#include <stdint.h>

struct anchored_module {
    uint64_t load_bias;
    uint64_t start_addr, end_addr; // Of its code, at run time.
    char *build_id;                // The caller frees it.
};

bool anchor_locate(const char *path, uint64_t anchor, struct anchored_module *module,
                   struct error *err);
