#pragma once

#include "runtime/send/linux/own_file.h"
#include "wire/linux/smaps.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>

enum { SURROUNDINGS_CONTROLS = 2 };

struct surroundings {
    // The owner's to set, unless it is inside.
    uint32_t pids[SURROUNDINGS_CONTROLS]; // That `memtrace mark` reaches it by; 0 for none.
    struct own_file smaps, pagemap;

    bool is_inside;
    struct own_file status, controls[SURROUNDINGS_CONTROLS];
    struct smaps_files files;
};
