#include "server/listener.h"

#include "base/os/file.h"
#include "base/os/socket.h"
#include "runtime/send/endpoint.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static struct address_text format_address(union socket_address address) {
    char host[INET6_ADDRSTRLEN] = "";
    bool is_v6 = address.any.sa_family == AF_INET6;
    bool is_mapped = is_v6 && IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr);
    if (is_v6 && !is_mapped)
        inet_ntop(AF_INET6, &address.v6.sin6_addr, host, sizeof host);
    else
        inet_ntop(AF_INET,
                  is_v6 ? (void *)(address.v6.sin6_addr.s6_addr + 12) : &address.v4.sin_addr, host,
                  sizeof host);
    struct address_text out;
    snprintf(out.text, sizeof out.text, is_v6 && !is_mapped ? "[%s]:%u" : "%s:%u", host,
             ntohs(address.v4.sin_port));
    return out;
}

struct address_text address_of_peer(int fd) {
    union socket_address address = {.v6 = {0}};
    getpeername(fd, &address.any, &(socklen_t){sizeof address});
    return format_address(address);
}

bool listener_read_place(const char *text, const char *source, struct network_place *place,
                         struct error *err) {
    char with_colon[NETWORK_HOST_BYTES];
    snprintf(with_colon, sizeof with_colon, ":%s", text);
    struct network_place given = *place;
    bool is_port = *text && !text[strspn(text, "0123456789")];
    if (strchr(text, '@') || !network_place_parse(&given, is_port ? with_colon : text)) {
        error_usage(err, "%s cannot be \"%s\"", source, text);
        return error_add_hint(err, "give ADDR:PORT, such as 127.0.0.1:9811 or [::1]:9811");
    }
    if (*given.host)
        *place = given;
    place->port = given.port;
    return true;
}

static bool bind_to(struct listener *listener, union socket_address address) {
    bool is_v6 = address.any.sa_family == AF_INET6;
    socklen_t size = is_v6 ? sizeof address.v6 : sizeof address.v4;
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (is_v6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (fd < 0 || bind(fd, &address.any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &size) != 0) {
        int cause = errno;
        fd_cleanup(&fd);
        errno = cause;
        return false;
    }
    *listener = (struct listener){.fd = fd,
                                  .is_loopback = is_v6 ? IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr)
                                                       : ntohl(address.v4.sin_addr.s_addr) >> 24 ==
                                                             IN_LOOPBACKNET,
                                  .address = format_address(address)};
    if (is_v6 ? IN6_IS_ADDR_UNSPECIFIED(&address.v6.sin6_addr) : !address.v4.sin_addr.s_addr)
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                          .sin_port = address.v4.sin_port,
                                          .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
    listener->local_address = format_address(address);
    return true;
}

bool listener_open(struct listener *listener, const struct network_place *place, const char *flag,
                   struct error *err) {
    struct endpoint endpoint;
    if (endpoint_find(&endpoint, place->host, 0, NULL,
                      (struct name_service){.find = getaddrinfo, .release = freeaddrinfo}) != 0) {
        error_set(err, "cannot listen on \"%s\": no such address is known", place->host);
        errno = EINVAL;
        return error_add_hint(err, "give %s one of this machine's, such as 127.0.0.1", flag);
    }
    // Of a name's addresses, IPv4 is the one that legacy clients can reach.
    union socket_address address = endpoint.addresses[0];
    for (size_t i = 0; i < endpoint.count && address.any.sa_family != AF_INET; i++)
        if (endpoint.addresses[i].any.sa_family == AF_INET)
            address = endpoint.addresses[i];
    address.v4.sin_port = htons(place->port);
    if (bind_to(listener, address))
        return true;
    int cause = errno;
    error_from_errno(err, "cannot listen on %s", format_address(address).text);
    error_add_hint(err, "%schoose another with %s ADDR:PORT",
                   cause == EADDRINUSE ? "stop what listens there, or " : "", flag);
    errno = cause;
    return false;
}
