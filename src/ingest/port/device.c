#include "ingest/port/device.h"

#include "ingest/port/scanner.h"
#include "wire/network.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, POLL_MILLISECONDS = 100, CONNECT_SECONDS = 5 };

static const char TCP_PREFIX[] = "tcp://";

static bool is_tcp(const char *name) {
    return strncmp(name, TCP_PREFIX, strlen(TCP_PREFIX)) == 0;
}

// Closing a serial port can reset the board behind it, so this does not open it.
bool device_is_named_by(const char *name) {
    struct stat status;
    return is_tcp(name) || (stat(name, &status) == 0 && S_ISCHR(status.st_mode));
}

static bool read_place(const char *name, struct network_place *place, struct error *err) {
    *place = (struct network_place){0};
    if (network_place_parse(place, name + strlen(TCP_PREFIX)) && *place->host && place->port)
        return true;
    error_usage(err, "%s lacks a host or a port", name);
    return error_add_hint(err, "write it as in tcp://localhost:19021");
}

static bool set_speed(struct termios *settings, uint64_t baud, struct error *err) {
    // A small number would be taken for one of the constants such as B9600.
    if (baud >= 300 && baud <= UINT32_MAX && cfsetspeed(settings, (speed_t)baud) == 0)
        return true;
    error_usage(err, "a serial port cannot be set to %" PRIu64 " baud", baud);
    return error_add_hint(err, "give --baud a usual rate, such as 115200, 921600 or 2000000");
}

bool device_check(const char *name, uint64_t baud, struct error *err) {
    struct network_place place;
    struct termios settings = {0};
    return set_speed(&settings, baud, err) && (!is_tcp(name) || read_place(name, &place, err));
}

static int connect_to(const struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    struct timeval patience = {.tv_sec = CONNECT_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0 &&
        fcntl(fd, F_SETFL, O_NONBLOCK) == 0)
        return fd;
    int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(fd);
    errno = cause;
    return -1;
}

static int open_tcp(const char *name, struct error *err) {
    struct network_place place;
    if (!read_place(name, &place, err))
        return -1;
    char service[8];
    snprintf(service, sizeof service, "%u", place.port);
    struct addrinfo *addresses;
    int failure = getaddrinfo(place.host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                              &addresses);
    if (failure) {
        error_set(err, "cannot find %s: %s", place.host, gai_strerror(failure));
        error_add_hint(err, "check the name of the host");
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *address = addresses; address && fd < 0; address = address->ai_next)
        fd = connect_to(address);
    if (fd < 0) {
        error_from_errno(err, "cannot connect to %s", name);
        error_add_hint(err, "start the debug probe's server first, and check its port");
    }
    freeaddrinfo(addresses);
    return fd;
}

static bool set_up_serial(int fd, const char *name, uint64_t baud, struct error *err) {
    struct termios settings;
    // Only the user's own terminal has a session, and Ctrl-C has to keep working there.
    if (tcgetattr(fd, &settings) != 0 || tcgetsid(fd) >= 0) {
        error_set(err, "cannot read %s: it is not a regular file or a serial port", name);
        return error_add_hint(err, "name a recording, or a port such as /dev/ttyACM0");
    }
    cfmakeraw(&settings);
    settings.c_iflag &= ~(tcflag_t)IXOFF;
    settings.c_cflag = (settings.c_cflag & ~(tcflag_t)(CRTSCTS | CSTOPB)) | CLOCAL | CREAD;
    if (!set_speed(&settings, baud, err))
        return false;
    if (tcsetattr(fd, TCSANOW, &settings) == 0)
        return true;
    error_from_errno(err, "cannot set %s to %" PRIu64 " baud", name, baud);
    return error_add_hint(err, "give --baud a rate that the adapter has");
}

int device_open(const char *name, uint64_t baud, struct error *err) {
    if (is_tcp(name))
        return open_tcp(name, err);
    int fd = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0) {
        int cause = errno;
        error_from_errno(err, "cannot read %s", name);
        error_add_hint(err, cause == EACCES  ? "join the group that owns it, which is often dialout"
                            : cause == EBUSY ? "close the terminal program that has it open"
                                             : "check that the device is plugged in");
        return -1;
    }
    if (set_up_serial(fd, name, baud, err))
        return fd;
    close(fd);
    return -1;
}

enum device_state device_read(int fd, int stop_fd, byte_array *bytes) {
    struct pollfd sources[] = {{.fd = fd, .events = POLLIN, .revents = 0},
                               {.fd = stop_fd, .events = POLLIN, .revents = 0}};
    poll(sources, COUNT_OF(sources), POLL_MILLISECONDS);
    if (sources[0].revents) {
        array_reserve(bytes, bytes->count + READ_BYTES);
        ssize_t got = read(fd, bytes->items + bytes->count, READ_BYTES);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            return DEVICE_HAS_ENDED;
        bytes->count += got > 0 ? (size_t)got : 0;
    }
    return sources[1].revents ? DEVICE_IS_STOPPED : DEVICE_GOES_ON;
}

enum device_state device_await_packet(int fd, int stop_fd, byte_array *bytes) {
    CLEANUP(port_scanner_free) struct port_scanner scanner = {0};
    enum device_state state = DEVICE_GOES_ON;
    while (state == DEVICE_GOES_ON) {
        if (bytes->count > 2 * (size_t)PORT_MOST_PACKET_BYTES)
            array_drop_first(bytes, PORT_MOST_PACKET_BYTES);
        size_t scanned = bytes->count;
        state = device_read(fd, stop_fd, bytes);
        if (scanned == bytes->count)
            continue;
        struct cursor fresh = {.position = bytes->items + scanned, .left = bytes->count - scanned};
        while (fresh.left)
            if (port_scanner_next(&scanner, &fresh) == PORT_PIECE_PACKET)
                return DEVICE_GOES_ON;
    }
    return state;
}
