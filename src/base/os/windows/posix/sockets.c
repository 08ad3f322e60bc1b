#include "base/os/windows/posix/sockets.h"

#include "base/os/file.h"
#include "base/os/windows/win32.h"

enum { MOST_POLLED = 8, LOOK_AGAIN_MILLISECONDS = 5 };

static int errno_of(int error) {
    switch (error) {
    case WSAEWOULDBLOCK:
        return EAGAIN;
    case WSAEINTR:
        return EINTR;
    case WSAEACCES:
        return EACCES;
    case WSAEMFILE:
        return EMFILE;
    case WSAENOBUFS:
        return ENOMEM;
    case WSAEADDRINUSE:
        return EADDRINUSE;
    case WSAEADDRNOTAVAIL:
        return EADDRNOTAVAIL;
    case WSAEAFNOSUPPORT:
        return EAFNOSUPPORT;
    case WSAECONNREFUSED:
        return ECONNREFUSED;
    case WSAECONNRESET:
    case WSAECONNABORTED:
    case WSAESHUTDOWN:
        return ECONNRESET;
    case WSAETIMEDOUT:
        return ETIMEDOUT;
    case WSAENETUNREACH:
        return ENETUNREACH;
    case WSAEHOSTUNREACH:
        return EHOSTUNREACH;
    default:
        return EINVAL;
    }
}

static int checked(int result) {
    if (result == SOCKET_ERROR)
        errno = errno_of(WSAGetLastError());
    return result;
}

static int adopt(SOCKET native, int flags) {
    int fd = checked(socket_from_native(native));
    if (fd >= 0)
        fcntl(fd, F_SETFL, flags & SOCK_NONBLOCK ? O_NONBLOCK : 0);
    return fd;
}

int socket(int family, int type, int protocol) {
    return adopt(WSASocketW(family, type & ~SOCK_NONBLOCK, protocol, NULL, 0,
                            WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT),
                 type);
}

int bind(int fd, const struct sockaddr *address, socklen_t size) {
    int result = checked((bind)(socket_to_native(fd), address, size));
    // Windows says so of a port that another has for itself, or that Hyper-V has reserved.
    if (result != 0 && errno == EACCES)
        errno = EADDRINUSE;
    return result;
}

int listen(int fd, int backlog) {
    return checked((listen)(socket_to_native(fd), backlog));
}

// It is as little inherited as the listener.
int accept4(int fd, struct sockaddr *address, socklen_t *size, int flags) {
    return adopt(accept(socket_to_native(fd), address, size), flags);
}

int connect(int fd, const struct sockaddr *address, socklen_t size) {
    return checked((connect)(socket_to_native(fd), address, size));
}

int shutdown(int fd, int how) {
    return checked((shutdown)(socket_to_native(fd), how));
}

ssize_t send(int fd, const void *data, size_t size, int flags) {
    return checked((send)(socket_to_native(fd), data, (int)min_u64(size, INT_MAX), flags));
}

ssize_t recv(int fd, void *data, size_t size, int flags) {
    return checked((recv)(socket_to_native(fd), data, (int)min_u64(size, INT_MAX), flags));
}

int setsockopt(int fd, int level, int name, const void *value, socklen_t size) {
    // Here SO_REUSEADDR would let any program take the port over, and is not needed to bind again.
    if (level == SOL_SOCKET && name == SO_REUSEADDR)
        name = SO_EXCLUSIVEADDRUSE;
    DWORD milliseconds;
    if (level == SOL_SOCKET && name == SO_SNDTIMEO) {
        const struct timeval *time = value;
        milliseconds = (DWORD)(time->tv_sec * 1000 + time->tv_usec / 1000);
        value = &milliseconds;
        size = sizeof milliseconds;
    }
    return checked((setsockopt)(socket_to_native(fd), level, name, value, size));
}

int getsockname(int fd, struct sockaddr *address, socklen_t *size) {
    return checked((getsockname)(socket_to_native(fd), address, size));
}

int getpeername(int fd, struct sockaddr *address, socklen_t *size) {
    return checked((getpeername)(socket_to_native(fd), address, size));
}

int ioctl(int fd, unsigned long request, int *count) {
    u_long value = 0;
    int result = checked(ioctlsocket(socket_to_native(fd), (long)request, &value));
    *count = (int)value;
    return result;
}

// Any program can connect to the listener meanwhile, so the others are passed over.
static int accept_from(int listener, int own_end) {
    struct sockaddr_in own, peer;
    if (getsockname(own_end, (struct sockaddr *)&own, &(socklen_t){sizeof own}) != 0)
        return -1;
    for (;;) {
        int fd = accept4(listener, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}, 0);
        if (fd < 0 ||
            (peer.sin_port == own.sin_port && peer.sin_addr.s_addr == own.sin_addr.s_addr))
            return fd;
        close(fd);
    }
}

bool socket_create_pair(int ends[2]) {
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&place;
    CLEANUP(fd_cleanup) int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    bool is_connected =
        listener >= 0 && ends[0] >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, address, sizeof place) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, address, &(socklen_t){sizeof place}) == 0 &&
        connect(ends[0], address, sizeof place) == 0;
    ends[1] = is_connected ? accept_from(listener, ends[0]) : -1;
    if (ends[1] < 0) {
        fd_cleanup(&ends[0]);
        return false;
    }
    for (int i = 0; i < 2; i++)
        setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return true;
}

// One that has failed is ready too, so that reading it says why.
static bool is_file_ready(int fd) {
    HANDLE file = win32_handle(fd);
    DWORD waiting_bytes, errors;
    COMSTAT port;
    if (GetFileType(file) == FILE_TYPE_PIPE)
        return !PeekNamedPipe(file, NULL, 0, NULL, &waiting_bytes, NULL) || waiting_bytes;
    return !ClearCommError(file, &errors, &port) || port.cbInQue;
}

static int poll_sockets(struct pollfd *sources, size_t count, int milliseconds) {
    WSAPOLLFD natives[MOST_POLLED];
    ULONG native_count = 0;
    // Winsock always reports a peer that has hung up, and refuses to be asked for that.
    for (size_t i = 0; i < count; i++)
        if (is_socket(sources[i].fd))
            natives[native_count++] = (WSAPOLLFD){.fd = socket_to_native(sources[i].fd),
                                                  .events = sources[i].events & POLLRDNORM};
    if (native_count == 0) {
        Sleep((DWORD)milliseconds);
        return 0;
    }
    int ready = checked(WSAPoll(natives, native_count, milliseconds));
    for (size_t i = 0, next = 0; ready > 0 && i < count; i++)
        if (is_socket(sources[i].fd))
            sources[i].revents = natives[next++].revents;
    return ready;
}

// Windows cannot wait for sockets and other files together, so those are looked at in turn.
int poll(struct pollfd *sources, size_t count, int milliseconds) {
    if (count > MOST_POLLED) {
        errno = EINVAL;
        return -1;
    }
    for (uint64_t until = GetTickCount64() + (DWORD)milliseconds;;) {
        int file_count = 0, ready_files = 0;
        for (size_t i = 0; i < count; i++) {
            bool is_file = sources[i].fd >= 0 && !is_socket(sources[i].fd);
            sources[i].revents = is_file && is_file_ready(sources[i].fd) ? POLLIN : 0;
            file_count += is_file;
            ready_files += sources[i].revents != 0;
        }
        if (file_count == 0)
            return poll_sockets(sources, count, milliseconds);
        bool is_last = ready_files || GetTickCount64() >= until;
        int ready_sockets = poll_sockets(sources, count, is_last ? 0 : LOOK_AGAIN_MILLISECONDS);
        if (is_last || ready_sockets)
            return ready_sockets < 0 ? -1 : ready_sockets + ready_files;
    }
}
