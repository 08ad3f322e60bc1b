// Where a collector is. Its addresses are looked up once, since that allocates.
#pragma once

#include "wire/network.h"

#include <netdb.h>
#include <netinet/in.h>

enum { ENDPOINT_MOST_ADDRESSES = 8 };

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct endpoint {
    struct network_place place;
    size_t count;
    union socket_address addresses[ENDPOINT_MOST_ADDRESSES];
};

// A static executable has none, and then only numeric addresses work.
struct name_service {
    __typeof__(getaddrinfo) *find;
    __typeof__(freeaddrinfo) *release;
};

// `text` is as for network_place_parse(), and what it has wins over `port` and `token`, which may
// be 0 and NULL. Returns 0, EINVAL, or EHOSTUNREACH for a name that is not known.
int endpoint_find(struct endpoint *endpoint, const char *text, int port, const char *token,
                  struct name_service names);
