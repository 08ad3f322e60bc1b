// The HTTP server: lets in only requests with the token, from a page of its own or from no page.
#pragma once

#include "server/http/request.h"
#include "server/listener.h"
#include "server/secrets.h"
#include "settings/symbol_setup.h"

// Set all above `daemon`; the rest starts as zeros. All is borrowed.
struct http_server {
    struct library *library;
    const struct symbol_flags *symbol_flags;
    const char *collector_address; // NULL if there is no collector.
    const char *own_name;          // That it was told to bind to.
    uint64_t quota_bytes;          // For the directory, once a file is added; 0 for none.
    struct secret token;
    struct secret ticket; // Gets the token once, for a command line that others can see.
    // Turns a request into a query or `resolve`, up to but without the trace. Operands follow that.
    enum outcome (*spell_command)(const struct http_server *server, const char *command,
                                  const parameter_array *parameters, struct command_line *flags,
                                  text_array *operands, struct error *err);
    const void *context;

    struct MHD_Daemon *daemon;
    atomic_bool is_ticket_used, is_closing;
};

// Takes over the listener's descriptor.
bool http_start(struct http_server *server, const struct listener *listener, struct error *err);
void http_stop(struct http_server *server);
