// What a collector's threads share.
#pragma once

#include "server/library/library.h"
#include "server/unauthenticated.h"
#include "settings/symbol_setup.h"

// Set all above `connections`; the rest starts as zeros. All is borrowed.
struct collector {
    int listening_fd;
    struct library *library;
    const struct symbol_flags *symbol_flags;
    const char *token; // "" if none is needed.
    uint64_t quota_bytes, most_clients;
    const text_array *devices; // Serial ports and probes' TCP ports, which it reads by itself.
    uint64_t baud;
    void (*log)(const char *sender, const char *text); // From any thread.

    _Atomic uint64_t connections; // Each has a thread.
    _Atomic uint64_t clients;     // Those that count towards `most_clients`.
    struct unauthenticated unauthenticated;
    atomic_bool is_closing;
};
