#include "server/workers/protocol.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { KIND_BYTES = 1, LENGTH_BYTES = 4, HEADER_BYTES = KIND_BYTES + LENGTH_BYTES };

union control_buffer {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(PACKET_MOST_FDS * sizeof(int))];
};

void packet_free(struct packet *packet) {
    for (size_t i = 0; packet->owns_fds && i < packet->fd_count; i++)
        close(packet->fds[i]);
    array_free(&packet->payload);
    *packet = (struct packet){0};
}

byte_array packet_encode(const struct packet *packet) {
    byte_array bytes = {0};
    bytes_append_fixed(&bytes, packet->kind, KIND_BYTES);
    bytes_append_fixed(&bytes, packet->payload.count, LENGTH_BYTES);
    if (packet->payload.count)
        bytes_append(&bytes, packet->payload.items, packet->payload.count);
    return bytes;
}

static void attach_fds(struct msghdr *message, union control_buffer *control,
                       const struct packet *packet) {
    size_t bytes = packet->fd_count * sizeof(int);
    message->msg_control = control->bytes;
    message->msg_controllen = CMSG_SPACE(bytes);
    control->alignment.cmsg_level = SOL_SOCKET;
    control->alignment.cmsg_type = SCM_RIGHTS;
    control->alignment.cmsg_len = CMSG_LEN(bytes);
    memcpy(control->bytes + CMSG_LEN(0), packet->fds, bytes);
}

bool packet_send(int socket, const struct packet *packet) {
    if (packet->payload.count > PACKET_MOST_PAYLOAD_BYTES)
        return false;
    CLEANUP(array_cleanup) byte_array bytes = packet_encode(packet);
    for (size_t sent = 0; sent < bytes.count;) {
        struct iovec rest = {.iov_base = bytes.items + sent, .iov_len = bytes.count - sent};
        struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
        union control_buffer control = {.bytes = {0}};
        // The descriptors travel with the first byte.
        if (sent == 0 && packet->fd_count)
            attach_fds(&message, &control, packet);
        ssize_t count = sendmsg(socket, &message, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        if (count > 0)
            sent += (size_t)count;
    }
    return true;
}

// Returns false if there were more than a packet holds; the rest are then closed.
static bool take_fds(struct packet *packet, struct msghdr *message) {
    bool is_within_limit = !(message->msg_flags & MSG_CTRUNC);
    const struct cmsghdr *rights = CMSG_FIRSTHDR(message);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
        return is_within_limit;
    size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (size_t i = 0; i < count; i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(rights) + i * sizeof fd, sizeof fd);
        if (packet->fd_count < PACKET_MOST_FDS) {
            packet->fds[packet->fd_count++] = fd;
        } else {
            close(fd);
            is_within_limit = false;
        }
    }
    return is_within_limit;
}

static bool receive_exactly(int socket, void *data, size_t size, struct packet *packet) {
    for (size_t received = 0; received < size;) {
        union control_buffer control;
        struct iovec rest = {.iov_base = (char *)data + received, .iov_len = size - received};
        struct msghdr message = {.msg_iov = &rest,
                                 .msg_iovlen = 1,
                                 .msg_control = control.bytes,
                                 .msg_controllen = sizeof control.bytes};
        ssize_t count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0 || !take_fds(packet, &message))
            return false;
        received += (size_t)count;
    }
    return true;
}

bool packet_receive(int socket, struct packet *packet) {
    *packet = (struct packet){.owns_fds = true};
    uint8_t header[HEADER_BYTES];
    if (!receive_exactly(socket, header, sizeof header, packet))
        return false;
    struct cursor cursor = {.position = header, .left = sizeof header};
    uint64_t kind = cursor_fixed(&cursor, KIND_BYTES);
    uint64_t length = cursor_fixed(&cursor, LENGTH_BYTES);
    if (kind < PACKET_REQUEST || kind > PACKET_ERROR || length > PACKET_MOST_PAYLOAD_BYTES)
        return false;
    packet->kind = (enum packet_kind)kind;
    array_extend(&packet->payload, length);
    return receive_exactly(socket, packet->payload.items, length, packet);
}

static void append_text(byte_array *payload, const char *text) {
    bytes_append(payload, text, strlen(text) + 1);
}

// "" once the cursor has failed.
static const char *read_text(struct cursor *cursor) {
    size_t length = cursor->left ? strnlen((const char *)cursor->position, cursor->left) : 0;
    const char *text = (const char *)cursor_bytes(cursor, length + 1);
    return cursor->failed ? "" : text;
}

static struct cursor payload_cursor(const struct packet *packet) {
    return (struct cursor){.position = packet->payload.items, .left = packet->payload.count};
}

struct packet packet_of_request(const struct request *request) {
    struct packet packet = {.kind = PACKET_REQUEST};
    append_text(&packet.payload, request->syntax->name);
    bytes_append_varint(&packet.payload, request->operands.count);
    array_each (operand, &request->operands)
        append_text(&packet.payload, *operand);
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        array_each (value, &request->values[option]) {
            bytes_append_varint(&packet.payload, option);
            append_text(&packet.payload, *value);
        }
    }
    return packet;
}

bool packet_read_request(const struct packet *packet, const char **name, struct request *request) {
    struct cursor cursor = payload_cursor(packet);
    *name = read_text(&cursor);
    uint64_t operand_count = cursor_varint(&cursor);
    for (uint64_t i = 0; i < operand_count && !cursor.failed; i++)
        array_push(&request->operands, read_text(&cursor));
    while (cursor.left && !cursor.failed) {
        uint64_t option = cursor_varint(&cursor);
        if (option >= OPTION_COUNT)
            return false;
        array_push(&request->values[option], read_text(&cursor));
    }
    return !cursor.failed;
}

struct packet packet_of_error(enum packet_kind kind, const struct error *error) {
    struct packet packet = {.kind = kind};
    bytes_append_varint(&packet.payload, error->kind);
    append_text(&packet.payload, error->message);
    append_text(&packet.payload, error->hint);
    return packet;
}

bool packet_read_error(const struct packet *packet, struct error *error) {
    struct cursor cursor = payload_cursor(packet);
    uint64_t kind = cursor_varint(&cursor);
    snprintf(error->message, sizeof error->message, "%s", read_text(&cursor));
    snprintf(error->hint, sizeof error->hint, "%s", read_text(&cursor));
    if (cursor.failed || cursor.left || kind > ERROR_DAMAGED)
        return false;
    error->kind = (enum error_kind)kind;
    return true;
}

struct packet packet_of_progress(struct progress progress) {
    struct packet packet = {.kind = PACKET_PROGRESS};
    bytes_append_varint(&packet.payload, progress.done);
    bytes_append_varint(&packet.payload, progress.total);
    return packet;
}

bool packet_read_progress(const struct packet *packet, struct progress *progress) {
    struct cursor cursor = payload_cursor(packet);
    progress->done = cursor_varint(&cursor);
    progress->total = cursor_varint(&cursor);
    return !cursor.failed && !cursor.left;
}
