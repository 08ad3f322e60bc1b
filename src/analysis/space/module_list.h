// Each time that a module was loaded, in order.
#pragma once

#include "trace/read/trace.h"

struct module_load {
    struct module_id module;
    uint64_t address, size;
    uint64_t loaded_ns, unloaded_ns;
    bool is_unloaded;
};

typedef ARRAY(struct module_load) module_list;

bool module_list_read(const struct trace *trace, module_list *modules, struct error *err);
