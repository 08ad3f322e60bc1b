#include "server/collector/devices.h"

#include "base/os/file.h"
#include "base/os/socket.h"
#include "ingest/port/device.h"
#include "server/collector/client.h"

#include <pthread.h>
#include <string.h>

enum { RETRY_MILLISECONDS = 500 };

struct watched_device {
    struct collector *collector;
    const char *name;
    int stop_fd;
    struct error last_failure; // Each is logged once.
};

static void read_while_there(struct watched_device *device) {
    struct collector *collector = device->collector;
    struct error err;
    CLEANUP(fd_cleanup) int fd = device_open(device->name, collector->baud, &err);
    if (fd < 0) {
        CLEANUP(memory_cleanup) char *text = memory_format("%s; %s", err.message, err.hint);
        if (strcmp(err.message, device->last_failure.message) != 0)
            collector->log(device->name, text);
        device->last_failure = err;
        return;
    }
    device->last_failure = (struct error){0};
    CLEANUP(array_cleanup) byte_array start = {0};
    if (device_await_packet(fd, device->stop_fd, &start) == DEVICE_GOES_ON)
        client_serve_device(collector, fd, device->name, &start);
}

static void *watch(void *argument) {
    struct watched_device *device = argument;
    struct collector *collector = device->collector;
    struct pollfd stop = {.fd = device->stop_fd, .events = POLLIN, .revents = 0};
    do
        read_while_there(device);
    while (poll(&stop, 1, RETRY_MILLISECONDS) <= 0);
    free(device);
    atomic_fetch_sub(&collector->connections, 1);
    return NULL;
}

void devices_start(struct collector *collector, int stop_fd) {
    array_each (name, collector->devices) {
        struct watched_device *device = memory_zeroed(1, sizeof *device);
        *device =
            (struct watched_device){.collector = collector, .name = *name, .stop_fd = stop_fd};
        atomic_fetch_add(&collector->connections, 1);
        pthread_t thread;
        if (pthread_create(&thread, NULL, watch, device) == 0) {
            pthread_detach(thread);
            continue;
        }
        collector->log(*name, "the collector cannot start another thread");
        atomic_fetch_sub(&collector->connections, 1);
        free(device);
    }
}
