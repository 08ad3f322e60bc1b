#include "server/collector/collector.h"

#include "server/collector/client.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 20000, SILENCE_SECONDS = 60, PROBE_SECONDS = 15 };

struct connection {
    struct collector *collector;
    int fd;
};

static void *serve_connection(void *argument) {
    struct connection connection = *(struct connection *)argument;
    free(argument);
    client_serve(connection.collector, connection.fd);
    close(connection.fd);
    atomic_fetch_sub(&connection.collector->clients, 1);
    return NULL;
}

// A devkit that loses power says no goodbye.
static void watch_for_silence(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){SILENCE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){PROBE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static void admit(struct collector *collector, int fd) {
    struct connection *connection = memory_zeroed(1, sizeof *connection);
    *connection = (struct connection){.collector = collector, .fd = fd};
    watch_for_silence(fd);
    pthread_t thread;
    if (atomic_fetch_add(&collector->clients, 1) < collector->most_clients &&
        pthread_create(&thread, NULL, serve_connection, connection) == 0) {
        pthread_detach(thread);
        return;
    }
    client_turn_away(collector, fd, "the collector has as many clients as --max-clients allows");
    atomic_fetch_sub(&collector->clients, 1);
    close(fd);
    free(connection);
}

void collector_run(struct collector *collector, int stop_fd) {
    struct pollfd sources[] = {{.fd = stop_fd, .events = POLLIN, .revents = 0},
                               {.fd = collector->listening_fd, .events = POLLIN, .revents = 0}};
    while (poll(sources, COUNT_OF(sources), -1) < 0 || !sources[0].revents) {
        int fd = accept4(collector->listening_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0)
            admit(collector, fd);
        else if (errno != EAGAIN)
            usleep(PAUSE_MICROSECONDS); // Out of descriptors, until a client leaves.
    }
    shutdown(collector->listening_fd, SHUT_RDWR);
    atomic_store(&collector->is_closing, true);
    while (atomic_load(&collector->clients))
        usleep(PAUSE_MICROSECONDS);
}
