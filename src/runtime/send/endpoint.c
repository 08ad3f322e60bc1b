#include "runtime/send/endpoint.h"

#include <errno.h>
#include <string.h>

static void look_up(struct endpoint *endpoint, struct name_service names) {
    struct addrinfo *list;
    if (!names.find || !names.release ||
        names.find(endpoint->place.host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                   &list) != 0)
        return;
    for (const struct addrinfo *next = list; next && endpoint->count < ENDPOINT_MOST_ADDRESSES;
         next = next->ai_next)
        if (next->ai_addrlen <= sizeof *endpoint->addresses)
            memcpy(&endpoint->addresses[endpoint->count++], next->ai_addr, next->ai_addrlen);
    names.release(list);
}

int endpoint_find(struct endpoint *endpoint, const char *text, int port, const char *token,
                  struct name_service names) {
    *endpoint = (struct endpoint){.place.port = port ? (uint16_t)port : NETWORK_DEFAULT_PORT};
    struct network_place *place = &endpoint->place;
    if (!text || port < 0 || port > UINT16_MAX || (token && strlen(token) >= sizeof place->token))
        return EINVAL;
    if (token)
        memcpy(place->token, token, strlen(token));
    if (!network_place_parse(place, text) || !*place->host || !place->port)
        return EINVAL;

    union socket_address *first = endpoint->addresses;
    if (inet_pton(AF_INET, place->host, &first->v4.sin_addr) == 1)
        first->any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, place->host, &first->v6.sin6_addr) == 1)
        first->any.sa_family = AF_INET6;
    if (first->any.sa_family)
        endpoint->count = 1;
    else
        look_up(endpoint, names);
    for (size_t i = 0; i < endpoint->count; i++)
        first[i].v4.sin_port = htons(place->port); // Both families keep it in the same place.
    return endpoint->count ? 0 : EHOSTUNREACH;
}
