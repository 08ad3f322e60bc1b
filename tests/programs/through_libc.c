// Allocates with frames of libc inside, between and beneath its own.
#include "common.h"

FRAME static int compare(const void *left, const void *right) {
    keep(malloc(4001));
    return *(const int *)left - *(const int *)right;
}

FRAME static void *on_thread(void *unused) {
    keep(malloc(4002));
    return unused;
}

int main(void) {
    keep(strdup(keep("hello")));
    int pair[] = {2, 1};
    qsort(pair, COUNT_OF(pair), sizeof *pair, compare);
    run_threads(on_thread, 1);
    return 0;
}
