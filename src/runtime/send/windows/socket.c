#include "runtime/send/socket.h"

#include <errno.h>

#ifdef _MSC_VER
#pragma comment(lib, "ws2_32")
#endif

static void start_winsock(void) {
    WSADATA unused;
    WSAStartup(MAKEWORD(2, 2), &unused);
}

int socket_find_addresses(const char *host, const char *service, const struct addrinfo *hints,
                          struct addrinfo **list) {
    start_winsock();
    return getaddrinfo(host, service, hints, list);
}

static int errno_of(int error) {
    switch (error) {
    case WSAEWOULDBLOCK:
        return EAGAIN;
    case WSAECONNREFUSED:
        return ECONNREFUSED;
    case WSAETIMEDOUT:
        return ETIMEDOUT;
    case WSAENETUNREACH:
    case WSAEHOSTUNREACH:
        return ENETUNREACH;
    default:
        return ECONNRESET;
    }
}

static SOCKET socket_of(const struct own_file *own) {
    return (SOCKET)own->handle;
}

static SOCKET create(int family) {
    return WSASocketW(family, SOCK_STREAM, IPPROTO_TCP, NULL, 0,
                      WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}

int socket_start_connecting(struct own_file *own, const union socket_address *address) {
    int family = address->any.sa_family;
    SOCKET made = create(family);
    // The program may also have ended Winsock once too often.
    if (made == INVALID_SOCKET && WSAGetLastError() == WSANOTINITIALISED) {
        start_winsock();
        made = create(family);
    }
    *own = (struct own_file){.is_open = made != INVALID_SOCKET, .handle = (HANDLE)made};
    if (!own->is_open)
        return errno_of(WSAGetLastError());
    ioctlsocket(made, (long)FIONBIO, &(u_long){1});
    setsockopt(made, IPPROTO_TCP, TCP_NODELAY, (const char *)&(BOOL){TRUE}, sizeof(BOOL));
    int size = family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    int failure = connect(made, &address->any, size) == 0 ? 0 : errno_of(WSAGetLastError());
    return failure == EAGAIN ? 0 : failure;
}

// Programs here do not close handles by the thousand.
bool socket_is_ours(struct own_file *own) {
    return own->is_open;
}

// WSAPoll() would miss a failed connection.
bool socket_wait(const struct own_file *own, unsigned events, int milliseconds) {
    fd_set readable = {.fd_count = (events & SOCKET_READABLE) != 0, .fd_array = {socket_of(own)}};
    fd_set writable = {.fd_count = (events & SOCKET_WRITABLE) != 0, .fd_array = {socket_of(own)}};
    fd_set failed = {.fd_count = 1, .fd_array = {socket_of(own)}};
    return select(0, &readable, &writable, &failed,
                  &(struct timeval){.tv_sec = 0, .tv_usec = milliseconds * 1000}) != 0;
}

static ptrdiff_t outcome(const struct own_file *own, int count) {
    if (count != SOCKET_ERROR)
        return count;
    int error = WSAGetLastError();
    if (error == WSAENOTCONN)
        getsockopt(socket_of(own), SOL_SOCKET, SO_ERROR, (char *)&error, &(int){sizeof error});
    return -errno_of(error);
}

ptrdiff_t socket_send(const struct own_file *own, const void *bytes, size_t size_bytes) {
    return outcome(own, send(socket_of(own), bytes, (int)size_bytes, 0));
}

ptrdiff_t socket_receive(const struct own_file *own, void *bytes, size_t size_bytes) {
    return outcome(own, recv(socket_of(own), bytes, (int)size_bytes, 0));
}

void socket_end_sending(const struct own_file *own) {
    shutdown(socket_of(own), SD_SEND);
}

void socket_close(struct own_file *own) {
    if (own->is_open)
        closesocket(socket_of(own));
    own->is_open = false;
}
