// A server whose log of requests grows for ever, beneath batches that are far larger and are freed.
// docs/guide.md finds the growth.
#include <stdlib.h>
#include <threads.h>

enum { BATCHES = 200, REQUESTS = 100 };

struct log_entry {
    struct log_entry *older;
    char text[120];
};

struct log_entry *newest_entry;

static void log_request(void) {
    struct log_entry *entry = calloc(1, sizeof *entry);
    entry->older = newest_entry;
    newest_entry = entry;
}

static void serve_batch(void) {
    void *replies[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        replies[i] = malloc(64 << 10);
        log_request();
    }
    for (int i = 0; i < REQUESTS; i++)
        free(replies[i]);
}

int main(void) {
    for (int batch = 0; batch < BATCHES; batch++) {
        serve_batch();
        thrd_sleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
}
