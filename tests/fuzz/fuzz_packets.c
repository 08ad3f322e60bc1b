// Any bytes, as the packets between a server and a worker. A request that is accepted must be
// accepted again, and be the same, once it is written out.
#include "support.h"

#include "server/workers/protocol.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    return 0;
}

static bool rewrite_request(const struct packet *packet, struct packet *rewritten) {
    struct syntax syntax = {0};
    CLEANUP(request_free) struct request request = {.syntax = &syntax};
    if (!packet_read_request(packet, &syntax.name, &request))
        return false;
    *rewritten = packet_of_request(&request);
    return true;
}

static void read_in_every_way(const struct packet *packet) {
    struct error error;
    struct progress progress;
    if (packet_read_error(packet, &error))
        REQUIRE(strlen(error.message) + strlen(error.hint) < packet->payload.count);
    packet_read_progress(packet, &progress);

    CLEANUP(packet_free) struct packet first = {0};
    CLEANUP(packet_free) struct packet second = {0};
    if (!rewrite_request(packet, &first))
        return;
    REQUIRE(rewrite_request(&first, &second) && first.payload.count == second.payload.count);
    REQUIRE(memcmp(first.payload.items, second.payload.items, first.payload.count) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    send(ends[0], data, size, MSG_DONTWAIT); // As much as the socket holds.
    close(ends[0]);
    for (bool is_received = true; is_received;) {
        CLEANUP(packet_free) struct packet packet = {0};
        is_received = packet_receive(ends[1], &packet);
        if (is_received)
            read_in_every_way(&packet);
    }
    close(ends[1]);
    return 0;
}
