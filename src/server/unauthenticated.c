#include "server/unauthenticated.h"

#include "base/os/clock.h"
#include "base/os/socket.h"

#include <string.h>

// A client sends its token at once. It has this long even while others press for its place.
static const uint64_t GRACE_NS = 250 * NS_PER_MILLISECOND;
static const uint64_t LOOK_AGAIN_NS = 20 * NS_PER_MILLISECOND;

void unauthenticated_init(struct unauthenticated *set) {
    *set = (struct unauthenticated){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                    .has_room = PTHREAD_COND_INITIALIZER};
}

void unauthenticated_free(struct unauthenticated *set) {
    array_free(&set->connections);
}

static void forget(struct unauthenticated *set, struct unauthenticated_connection *connection) {
    size_t later = (size_t)(array_last(&set->connections) - connection);
    memmove(connection, connection + 1, later * sizeof *connection);
    set->connections.count--;
    pthread_cond_signal(&set->has_room);
}

static void end(struct unauthenticated *set, struct unauthenticated_connection *connection) {
    shutdown(connection->socket, SHUT_RDWR);
    forget(set, connection);
}

static uint64_t age_ns_of(const struct unauthenticated_connection *connection) {
    return clock_ns(CLOCK_MONOTONIC) - connection->accepted_ns;
}

static bool has_unread_bytes(int socket) {
    int count = 0;
    return ioctl(socket, FIONREAD, &count) == 0 && count > 0;
}

// On a busy machine, a token may lie unread for longer than the grace. So a connection with nothing
// to read goes first, and one that keeps sending has a few times as long.
static bool make_room(struct unauthenticated *set) {
    array_each (connection, &set->connections) {
        if (age_ns_of(connection) > (has_unread_bytes(connection->socket) ? 4 : 1) * GRACE_NS) {
            end(set, connection);
            return true;
        }
    }
    return false;
}

void unauthenticated_add(struct unauthenticated *set, int socket) {
    pthread_mutex_lock(&set->mutex);
    while (set->connections.count >= MOST_UNAUTHENTICATED && !make_room(set)) {
        uint64_t until_ns = clock_ns(CLOCK_REALTIME) + LOOK_AGAIN_NS;
        struct timespec until = {.tv_sec = (time_t)(until_ns / NS_PER_SECOND),
                                 .tv_nsec = (long)(until_ns % NS_PER_SECOND)};
        pthread_cond_timedwait(&set->has_room, &set->mutex, &until);
    }
    array_push(&set->connections, (struct unauthenticated_connection){
                                      .socket = socket, .accepted_ns = clock_ns(CLOCK_MONOTONIC)});
    pthread_mutex_unlock(&set->mutex);
}

void unauthenticated_remove(struct unauthenticated *set, int socket) {
    pthread_mutex_lock(&set->mutex);
    array_each (connection, &set->connections) {
        if (connection->socket == socket) {
            forget(set, connection);
            break;
        }
    }
    pthread_mutex_unlock(&set->mutex);
}

void unauthenticated_end_older_than(struct unauthenticated *set, uint64_t age_ns) {
    pthread_mutex_lock(&set->mutex);
    while (set->connections.count && age_ns_of(set->connections.items) > age_ns)
        end(set, set->connections.items);
    pthread_mutex_unlock(&set->mutex);
}
