// For each line of input, makes a burst of heap calls and says "done". At the end it says how many
// events that was in all. It makes no other heap call.
//
// With the arguments "scribble SEED", it first writes over the records that it has just published.
#include "common.h"

#include <fcntl.h>

enum { STEPS = 50000, SLOTS = 500 };

static void *slots[SLOTS];
static uint64_t random_state;
static size_t events;

FRAME static void allocate_small(void **slot) {
    *slot = keep(malloc(1 + next_random(&random_state) % 100));
}

FRAME static void allocate_large(void **slot) {
    *slot = keep(realloc(*slot, 1000 + next_random(&random_state) % 100));
}

FRAME static void burst(void) {
    for (int step = 0; step < STEPS; step++, events++) {
        void **slot = &slots[next_random(&random_state) % SLOTS];
        if (step % 5 == 0) {
            allocate_large(slot);
        } else if (*slot) {
            free(*slot);
            *slot = NULL;
        } else {
            allocate_small(slot);
        }
    }
}

static void scribble(uint64_t seed) {
    static char maps[1 << 16];
    int fd = open("/proc/self/maps", O_RDONLY);
    size_t length = 0, mappings = 0;
    for (ssize_t got; (got = read(fd, maps + length, sizeof maps - 1 - length)) > 0;)
        length += got;
    for (char *line = strtok(maps, "\n"); line; line = strtok(NULL, "\n")) {
        if (!strstr(line, "memfd:memtrace") || !strstr(line, "rw-s"))
            continue;
        // Seed 0 fills it; the others hit a few of the words that are in use.
        char *dash;
        uint64_t *words = (uint64_t *)strtoul(line, &dash, 16);
        uint64_t *end = (uint64_t *)strtoul(dash + 1, NULL, 16);
        uint64_t random = seed;
        for (size_t i = 0; words + i < end; i++)
            if (seed == 0 || (words[i] && next_random(&random) % (1u << seed) == 0))
                words[i] = seed % 2 ? words[i] ^ 1ull << next_random(&random) % 64
                                    : (uint64_t)next_random(&random) << 32 | next_random(&random);
        mappings++;
    }
    CHECK(mappings > 0);
}

int main(int argc, char **argv) {
    say("ready");
    for (int round = 0; wait_for_line(); round++) {
        burst();
        if (argc > 2 && round == 1)
            scribble(strtoul(argv[2], NULL, 10));
        say("done");
    }
    say("%zu", events);
    return 0;
}
