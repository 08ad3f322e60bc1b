// The connection to a collector. It connects without blocking, and again after a loss, with
// back-off. Failures are errno values. One thread at a time.
#pragma once

#include "runtime/send/socket.h"

#include <stdatomic.h>

enum link_state { LINK_DOWN, LINK_CONNECTING, LINK_GREETING, LINK_UP, LINK_REFUSED };

// Set the first four; the rest starts as zeros.
struct link {
    struct endpoint endpoint;
    const atomic_bool *is_hurried; // While it is false, a slow collector is waited for.
    _Atomic uint32_t *progress;    // Raised whenever bytes leave.
    uint64_t extra_patience_ns;    // For a sender whose waiting holds no program up.

    enum link_state state;
    struct own_file socket;
    size_t address;
    uint64_t deadline_ns, pause_ns; // When the state ends; the next back-off.
    int failure;                    // Why it last went down.
    uint32_t stores_awaited;
    size_t received_bytes;
    char received[NETWORK_LINE_BYTES];
    char reason[NETWORK_LINE_BYTES]; // The collector's, for its last refusal.
};

// Does what can be done at once: the next step of connecting, or reading the collector's lines.
void link_advance(struct link *link);
// Tries each address once, now, and waits for the outcome.
int link_connect(struct link *link, uint64_t patience_ns);

// After a failure the link is no longer up.
int link_send(struct link *link, const void *bytes, size_t size_bytes);
// Waits until the collector has all that was sent in its file, and on its disk if `syncs`.
int link_await_storing(struct link *link, bool syncs);
// Ends the stream, and waits a little for the collector to complete its trace.
void link_finish(struct link *link, uint64_t patience_ns);
void link_close(struct link *link);
