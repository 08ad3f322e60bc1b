// What a server and its workers say to each other, over a stream socket.
//
// A packet is a kind (1 byte), its payload's length (4 bytes, little-endian) and the payload.
// Numbers in a payload are varints, and texts end with a NUL. The server sends a request. The
// worker replies with any warnings and progress, and then either an answer or an error. Both ends
// are the same executable, so there is no version, and options go by their numbers.
//
// | Kind     | Payload                                                                       |
// |----------|-------------------------------------------------------------------------------|
// | request  | name; count of operands, and those; to the end, pairs of option and value     |
// | warning  | kind of error; message; hint                                                  |
// | progress | done; total                                                                   |
// | answer   | nothing: the JSON is whole in its file                                        |
// | error    | as a warning                                                                  |
//
// A query's request comes with descriptors: a file for the JSON, which may be larger than memory,
// and then one for each operand that names a trace.
#pragma once

#include "base/bytes.h"
#include "base/os/child.h"
#include "engine/request/request.h"

// A request is no larger than the URL's parameters, and HTTP limits those to less than this.
enum { PACKET_MOST_PAYLOAD_BYTES = 4 << 20, PACKET_MOST_FDS = MESSAGE_MOST_FDS };

enum packet_kind {
    PACKET_REQUEST = 1,
    PACKET_WARNING,
    PACKET_PROGRESS,
    PACKET_ANSWER,
    PACKET_ERROR,
};

struct packet {
    enum packet_kind kind;
    byte_array payload;
    int fds[PACKET_MOST_FDS]; // The packet owns those that it received, and borrows those to send.
    size_t fd_count;
    bool owns_fds;
};

struct progress {
    uint64_t done, total;
};

void packet_free(struct packet *packet);

// Its header and payload as they travel. The caller frees them.
byte_array packet_encode(const struct packet *packet);

// Both block until the whole packet has passed. They fail at the socket's end, and on a packet that
// is too large or of no known kind. Call packet_free() whatever packet_receive() returns.
bool packet_send(int socket, const struct packet *packet);
bool packet_receive(int socket, struct packet *packet);

struct packet packet_of_request(const struct request *request);
struct packet packet_of_error(enum packet_kind kind, const struct error *error);
struct packet packet_of_progress(struct progress progress);

// These fail on a malformed payload.
// The request then borrows the packet, and has no syntax: the caller finds that by the name.
bool packet_read_request(const struct packet *packet, const char **name, struct request *request);
bool packet_read_error(const struct packet *packet, struct error *error);
bool packet_read_progress(const struct packet *packet, struct progress *progress);
