#pragma once

#include "runtime/send/linux/own_file.h"
#include "wire/linux/smaps.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>

enum { MONITOR_CONTROLS = 2 };

struct process_monitor {
    // The owner's to set, unless it is inside.
    uint32_t pids[MONITOR_CONTROLS]; // That `memtrace mark` reaches it by; 0 for none.
    struct own_file smaps, pagemap;

    bool is_inside;
    struct own_file status, controls[MONITOR_CONTROLS];
    struct smaps_files files;
};
