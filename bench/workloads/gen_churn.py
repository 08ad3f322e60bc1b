#!/usr/bin/env python3
"""Print a C program that allocates and frees through a random call graph.

usage: gen_churn.py [SEED] > churn.c; cc -O2 -g -pthread churn.c -o churn
       ./churn ALLOCATIONS LIVE [THREADS]

Each thread makes ALLOCATIONS blocks and keeps up to LIVE of them, replacing a random one each
time (one block in four) or freeing the new one at once (three in four). Stacks are about
20 frames deep, with a few thousand distinct ones.
"""
import random
import sys

rng = random.Random(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
LEVELS, WIDTH = 16, 6

print(
    """#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#define FRAME static __attribute__((noinline, noclone)) void
typedef struct { uint64_t rng; long left, live; void **slots; } Work;
static inline uint64_t next(Work *w) {
    w->rng ^= w->rng << 13; w->rng ^= w->rng >> 7; return w->rng ^= w->rng << 17;
}
FRAME leaf(Work *w) {
    uint64_t r = next(w);
    char *volatile block = malloc(16u << (r >> 40) % 5);
    block[0] = 1;
    if (r & 3) { free(block); }
    else { void **s = &w->slots[(r >> 8) % w->live]; free(*s); *s = block; }
    w->left--;
}"""
)
for level in reversed(range(LEVELS)):
    for i in range(WIDTH):

        def callee() -> str:
            return "leaf" if level == LEVELS - 1 else f"f{level + 1}_{rng.randrange(WIDTH)}"

        body = f"{callee()}(w);"
        if level % 4 != 1:
            other = f"{callee()}(w);"
            body = f"if (next(w) & 64) {{ {body} pad[1] = 1; }} else {{ {other} pad[2] = 2; }}"
        repeat = 2 if level % 3 == 0 else 1
        pad_bytes = rng.choice([8, 24, 72, 200])
        print(
            f"FRAME f{level}_{i}(Work *w) {{ volatile char pad[{pad_bytes}]; "
            f"for (volatile int n = 0; n < {repeat} && w->left > 0; n++) {{ {body} }} "
            "pad[0] = 0; (void)pad; }"
        )
print(
    """static void *run(void *arg) { Work *w = arg; while (w->left > 0) f0_0(w); return NULL; }
int main(int argc, char **argv) {
    if (argc < 3) { fputs("usage: churn ALLOCATIONS LIVE [THREADS]\\n", stderr); return 2; }
    int threads = argc > 3 ? atoi(argv[3]) : 1;
    pthread_t *ids = calloc(threads, sizeof *ids);
    for (int t = 0; t < threads; t++) {
        Work *w = aligned_alloc(128, 128);
        *w = (Work){88172645463325252ull + t, atol(argv[1]), atol(argv[2]), NULL};
        w->slots = calloc(w->live, sizeof *w->slots);
        if (threads == 1) run(w); else pthread_create(&ids[t], NULL, run, w);
    }
    for (int t = 0; threads > 1 && t < threads; t++) pthread_join(ids[t], NULL);
    return 0;
}"""
)
