// What an HTTP server's routes share.
#pragma once

#include "server/http/request.h"
#include "server/secrets.h"
#include "server/unauthenticated.h"
#include "settings/symbol_setup.h"

// Set all above `daemon`; the rest starts as zeros. All is borrowed.
struct http_server {
    struct library *library;
    const struct symbol_flags *symbol_flags;
    const char *collector_address; // NULL if there is no collector.
    const char *own_name;          // That it was told to bind to.
    uint64_t quota_bytes;          // For the directory, once a file is added; 0 for none.
    struct secret token;
    struct secret ticket;            // Gets the token once, for a command line that others can see.
    const struct request *own_flags; // Its places for symbols also serve `resolve`.

    struct MHD_Daemon *daemon;
    struct unauthenticated unauthenticated;
    pthread_t deadline_thread; // Runs while there is a daemon.
    atomic_bool is_ticket_used, is_closing;
};
