// A program that calls a listener after freeing it. docs/guide.md finds who did.
#include <stdlib.h>
#include <string.h>

struct listener {
    int *event_count;
    char name[24];
};

static struct listener *subscribe(int *event_count) {
    struct listener *listener = malloc(sizeof *listener);
    listener->event_count = event_count;
    return listener;
}

static void close_window(struct listener *listener) {
    free(listener);
}

static char *make_label(void) {
    return strdup("The window has been closed.");
}

static void publish(struct listener *listener) {
    ++*listener->event_count;
}

int main(void) {
    int event_count = 0;
    struct listener *listener = subscribe(&event_count);
    close_window(listener);
    char *label = make_label();
    publish(listener); // NOLINT(clang-analyzer-unix.Malloc): this is the bug.
    free(label);
}
