// Allocates inside libc, and from each kind of place where libc calls the program.
#include "common.h"

#include <signal.h>

static char text[300];

FRAME static void copy_text(void) {
    free(keep(strdup(text)));
    keep(NULL);
}

FRAME static int compare(const void *left, const void *right) {
    static int calls;
    if (calls++ == 0)
        copy_text();
    return *(const int *)left - *(const int *)right;
}

FRAME static void handle(int number) {
    (void)number;
    copy_text();
    keep(NULL);
}

FRAME static void *work(void *unused) {
    copy_text();
    return keep(unused);
}

int main(void) {
    memset(text, 'x', sizeof text - 1);
    copy_text();
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare);
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    run_threads(work, 1);
}
