// Prints the nanoseconds of an allocation or a free, and of the system's walk of the same stacks.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

enum { DEPTH = 16, MOST_FRAMES = 62, EVENTS = 4000000, WALKS = 40000 };

static volatile long calls_left;
static void *volatile block;
static uint64_t path_random = 1;

static void allocate_and_free(void) {
    block = malloc(64);
    free(block);
    calls_left -= 2;
}

static void walk_stack(void) {
    void *frames[MOST_FRAMES];
    calls_left -= RtlCaptureStackBackTrace(0, MOST_FRAMES, frames, NULL) > DEPTH;
}

// Two call sites at each level, taken at random and now and then twice, as in the churn workload.
__attribute__((noinline)) static void descend(int depth, void (*leaf)(void)) {
    for (int turn = 0; turn <= (depth % 3 == 1); turn++) {
        path_random = path_random * 6364136223846793005u + 1;
        if (!depth) {
            leaf();
        } else if (path_random >> 63 && depth % 4) {
            descend(depth - 1, leaf);
            block = NULL;
        } else {
            descend(depth - 1, leaf);
            block = &path_random;
        }
    }
}

static double nanoseconds_each(void (*leaf)(void), long calls) {
    LARGE_INTEGER start, end, frequency;
    QueryPerformanceFrequency(&frequency);
    QueryPerformanceCounter(&start);
    for (calls_left = calls; calls_left > 0;)
        descend(DEPTH, leaf);
    QueryPerformanceCounter(&end);
    return (double)(end.QuadPart - start.QuadPart) * 1e9 / (double)frequency.QuadPart /
           (double)calls;
}

int main(void) {
    double event_ns = nanoseconds_each(allocate_and_free, EVENTS);
    printf("%.1f %.1f\n", event_ns, nanoseconds_each(walk_stack, WALKS));
    return 0;
}
