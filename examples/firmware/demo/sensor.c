// A sensor node that uses newlib's malloc, and leaks. docs/guide.md builds it and
// finds the line.
#include "board.h"

#include <memtrace/memtrace.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGES = 2000, MESSAGES_PER_DROP = 100 };

struct session {
    char *peer;
    uint8_t *queue;
};

static struct session *session;

static void connect_to_gateway(void) {
    session = calloc(1, sizeof *session);
    session->peer = strdup("gateway.local");
    session->queue = malloc(48);
}

static void disconnect(void) {
    free(session->queue);
    free(session); // Its peer is forgotten.
}

static void publish(int reading) {
    size_t size = 16 + (size_t)reading % 200;
    session->queue = realloc(session->queue, size);
    memset(session->queue, reading, size);
}

int main(void) {
    board_print("sensor v1.4 booting\r\n");
    memtrace_start_file("uart", 0);
    connect_to_gateway();
    for (int message = 1; message <= MESSAGES; message++) {
        publish(message * 37);
        if (message % MESSAGES_PER_DROP == 0) {
            memtrace_flush(); // The line's mark then follows the events so far.
            board_print("link lost\r\n");
            disconnect();
            connect_to_gateway();
        }
    }
    memtrace_shutdown();
    return 0;
}
