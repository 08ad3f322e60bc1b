// The packets between a server and its workers, over real sockets.
#include "server/workers/protocol.h"
#include "support/random.h"
#include "support/testing.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const struct syntax SYNTAX = {.name = "heap"};

struct sending {
    int socket;
    const struct packet *packet;
    bool is_sent;
};

static void *send_and_hang_up(void *argument) {
    struct sending *sending = argument;
    sending->is_sent = packet_send(sending->socket, sending->packet);
    close(sending->socket);
    return NULL;
}

// From another thread, since a large packet does not fit in the socket's buffer.
static bool pass(const struct packet *sent, struct packet *received) {
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct sending sending = {.socket = ends[0], .packet = sent};
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, send_and_hang_up, &sending) == 0);
    bool is_received = packet_receive(ends[1], received);
    close(ends[1]);
    pthread_join(thread, NULL);
    EXPECT_EQUAL(sending.is_sent, is_received);
    return is_received;
}

// A socket that gives these bytes, and then ends.
static int socket_with(const void *bytes, size_t count) {
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    EXPECT(write(ends[0], bytes, count) == (ssize_t)count);
    close(ends[0]);
    return ends[1];
}

static void expect_same_texts(const text_array *actual, const text_array *expected) {
    EXPECT_EQUAL(actual->count, expected->count);
    for (size_t i = 0; i < min_u64(actual->count, expected->count); i++)
        EXPECT_TEXT(actual->items[i], expected->items[i]);
}

static void check_a_request(uint64_t seed) {
    static const char *const texts[] = {"", "-", "--json", "a\nb", "\xff\x01", "error: x", "peak"};
    struct random random = {.state = seed};
    CLEANUP(request_free) struct request sent = {.syntax = &SYNTAX};
    for (uint64_t left = random_below(&random, 4); left; left--)
        array_push(&sent.operands, RANDOM_PICK(&random, texts));
    for (uint64_t left = random_below(&random, 300); left; left--) {
        text_array *values = &sent.values[random_below(&random, OPTION_COUNT)];
        array_push(values, RANDOM_PICK(&random, texts));
    }
    CLEANUP(packet_free) struct packet packet = packet_of_request(&sent);
    CLEANUP(packet_free) struct packet passed = {0};
    CLEANUP(request_free) struct request received = {0};
    const char *name;
    EXPECT(pass(&packet, &passed) && packet_read_request(&passed, &name, &received));
    EXPECT_TEXT(name, "heap");
    expect_same_texts(&received.operands, &sent.operands);
    for (size_t option = 0; option < OPTION_COUNT; option++)
        expect_same_texts(&received.values[option], &sent.values[option]);
}

TEST(any_request_arrives_as_it_was_sent) {
    for_each_seed(50, check_a_request);
}

TEST(an_error_keeps_its_kind_and_its_lines) {
    struct error sent, received;
    error_usage(&sent, "one\nhint: two");
    error_add_hint(&sent, "three");
    CLEANUP(packet_free) struct packet packet = packet_of_error(PACKET_ERROR, &sent);
    CLEANUP(packet_free) struct packet passed = {0};
    EXPECT(pass(&packet, &passed) && packet_read_error(&passed, &received));
    EXPECT_EQUAL(passed.kind, PACKET_ERROR);
    EXPECT_EQUAL(received.kind, ERROR_USAGE);
    EXPECT_TEXT(received.message, "one\nhint: two");
    EXPECT_TEXT(received.hint, "three");
}

TEST(the_largest_packet_passes_with_its_descriptors_and_a_larger_one_does_not) {
    int ends[2];
    EXPECT(pipe(ends) == 0);
    CLEANUP(packet_free)
    struct packet packet = {.kind = PACKET_REQUEST, .fds = {ends[0], ends[1]}, .fd_count = 2};
    array_extend(&packet.payload, PACKET_MOST_PAYLOAD_BYTES);
    *array_last(&packet.payload) = 7;
    struct packet passed;
    EXPECT(pass(&packet, &passed));
    EXPECT_EQUAL(passed.payload.count, PACKET_MOST_PAYLOAD_BYTES);
    EXPECT_EQUAL(*array_last(&passed.payload), 7);
    EXPECT_EQUAL(passed.fd_count, 2);
    char byte = 0;
    EXPECT(write(passed.fds[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1 && byte == 'x');
    int received_fd = passed.fds[1];
    packet_free(&passed);
    EXPECT(fcntl(received_fd, F_GETFD) < 0);

    array_push(&packet.payload, 0);
    EXPECT(!pass(&packet, &passed));
    packet_free(&passed);
    close(ends[0]);
    close(ends[1]);
}

TEST(a_bad_header_is_refused_before_any_memory_is_taken) {
    static const uint8_t headers[][5] = {{0, 0, 0, 0, 0},
                                         {PACKET_ERROR + 1, 0, 0, 0, 0},
                                         {PACKET_ANSWER, 0x01, 0x00, 0x40, 0x00},
                                         {PACKET_ANSWER, 0xff, 0xff, 0xff, 0xff}};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        int socket = socket_with(headers[i], sizeof headers[i]);
        CLEANUP(packet_free) struct packet packet = {0};
        EXPECT(!packet_receive(socket, &packet));
        EXPECT_EQUAL(packet.payload.capacity, 0);
        close(socket);
    }
}

TEST(a_packet_or_a_payload_that_is_cut_anywhere_is_refused) {
    struct error error;
    error_set(&error, "message");
    error_add_hint(&error, "hint");
    CLEANUP(packet_free) struct packet whole = packet_of_error(PACKET_WARNING, &error);
    CLEANUP(array_cleanup) byte_array bytes = packet_encode(&whole);
    for (size_t count = 0; count <= bytes.count; count++) {
        int socket = socket_with(bytes.items, count);
        CLEANUP(packet_free) struct packet packet = {0};
        EXPECT_EQUAL(packet_receive(socket, &packet), count == bytes.count);
        close(socket);
    }
    for (size_t count = 0; count <= whole.payload.count; count++) {
        struct packet cut = whole;
        cut.payload.count = count;
        EXPECT_EQUAL(packet_read_error(&cut, &error), count == whole.payload.count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_request_arrives_as_it_was_sent),
        cmocka_unit_test(an_error_keeps_its_kind_and_its_lines),
        cmocka_unit_test(the_largest_packet_passes_with_its_descriptors_and_a_larger_one_does_not),
        cmocka_unit_test(a_bad_header_is_refused_before_any_memory_is_taken),
        cmocka_unit_test(a_packet_or_a_payload_that_is_cut_anywhere_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
