// The connections that have not shown their token yet. Anybody can open these, so they are few and
// the oldest gives way to a new one. Idle or slow ones then cannot lock out a client with the
// token.
//
// A connection is ended by shutting its socket down, which wakes the thread that serves it. That
// thread must remove it before it closes the socket. Any thread may call these.
#pragma once

#include "base/containers/array.h"

#include <pthread.h>

enum { MOST_UNAUTHENTICATED = 128 };

struct unauthenticated_connection {
    int socket;
    uint64_t accepted_ns;
};

struct unauthenticated {
    pthread_mutex_t mutex;
    pthread_cond_t has_room;
    ARRAY(struct unauthenticated_connection) connections; // The oldest first.
};

void unauthenticated_init(struct unauthenticated *set);
void unauthenticated_free(struct unauthenticated *set);

// When the set is full of connections that have had no chance yet, this waits a moment.
void unauthenticated_add(struct unauthenticated *set, int socket);
// It need not be there.
void unauthenticated_remove(struct unauthenticated *set, int socket);
void unauthenticated_end_older_than(struct unauthenticated *set, uint64_t age_ns);
