#include "record/linux/children/networks.h"

#include "base/os/clock.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static const uint64_t FIRST_HELLO_NS = 10 * NS_PER_SECOND;
// The last process there may have forked just before it ended.
static const uint64_t LAST_HELLO_NS = 500 * NS_PER_MILLISECOND;

void networks_add(network_array *networks, int listening_fd) {
    struct network network = {.listening_fd = listening_fd,
                              .kept_until_ns = clock_ns(CLOCK_MONOTONIC) + FIRST_HELLO_NS};
    array_push(networks, network);
}

void networks_note_hello(network_array *networks, int listening_fd, pid_t pid) {
    array_each (network, networks) {
        size_t kept = 0;
        array_each (other, &network->pids)
            if (*other != (uint32_t)pid)
                network->pids.items[kept++] = *other;
        network->pids.count = kept;
        if (network->listening_fd == listening_fd) {
            array_push(&network->pids, (uint32_t)pid);
            network->kept_until_ns = clock_ns(CLOCK_MONOTONIC) + LAST_HELLO_NS;
        }
    }
}

static void forget_ended(struct network *network) {
    size_t kept = 0;
    array_each (pid, &network->pids)
        if (kill((pid_t)*pid, 0) == 0 || errno != ESRCH)
            network->pids.items[kept++] = *pid;
    network->pids.count = kept;
}

static void close_network(struct network *network) {
    close(network->listening_fd);
    array_free(&network->pids);
}

void networks_close_unused(network_array *networks) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    size_t kept = 0;
    array_each (network, networks) {
        if (now_ns >= network->kept_until_ns && !network->pids.count) {
            close_network(network);
            continue;
        }
        // So it stays for a while after the look that finds its last process gone.
        if (now_ns >= network->kept_until_ns) {
            forget_ended(network);
            network->kept_until_ns = now_ns + LAST_HELLO_NS;
        }
        networks->items[kept++] = *network;
    }
    networks->count = kept;
}

void networks_close_all(network_array *networks) {
    array_each (network, networks)
        close_network(network);
    array_free(networks);
}
