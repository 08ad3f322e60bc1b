// Allocates again and again from more stacks than a thread has numbers or routes for. Bit N of a
// path says whether its stack has left_N or right_N, and a block's size is its path plus 1.
// All those frames are alike in size, so that only their return addresses tell the stacks apart.
#include "common.h"

#include <alloca.h>

enum { LEVELS = 15, PATHS = 1 << LEVELS, PASSES = 2, REPEATS = 4, HOT_PATHS = 4 };

typedef void step(size_t path);

FRAME static void allocate(size_t path) {
    free(keep(malloc(path + 1)));
    keep(NULL);
}

// Each third one needs the frame register to be unwound.
#define DEFINE_SIDE(name, level, next)                                                             \
    FRAME static void name(size_t path) {                                                          \
        if ((level) % 3 == 0)                                                                      \
            keep(alloca(opaque(16)));                                                              \
        next[path >> ((level) + 1) & 1](path);                                                     \
        keep(NULL);                                                                                \
    }

#define DEFINE_LEVEL(level, next)                                                                  \
    DEFINE_SIDE(left_##level, level, next)                                                         \
    DEFINE_SIDE(right_##level, level, next)                                                        \
    static step *const level_##level[] = {left_##level, right_##level};

static step *const bottom[] = {allocate, allocate};
DEFINE_LEVEL(14, bottom)
DEFINE_LEVEL(13, level_14)
DEFINE_LEVEL(12, level_13)
DEFINE_LEVEL(11, level_12)
DEFINE_LEVEL(10, level_11)
DEFINE_LEVEL(9, level_10)
DEFINE_LEVEL(8, level_9)
DEFINE_LEVEL(7, level_8)
DEFINE_LEVEL(6, level_7)
DEFINE_LEVEL(5, level_6)
DEFINE_LEVEL(4, level_5)
DEFINE_LEVEL(3, level_4)
DEFINE_LEVEL(2, level_3)
DEFINE_LEVEL(1, level_2)
DEFINE_LEVEL(0, level_1)

static size_t counts[LEVELS], sizes[LEVELS]; // Of the blocks under each right_N.

FRAME static void follow(size_t path, size_t times) {
    for (size_t i = 0; i < times; i++)
        level_0[path & 1](path);
    for (size_t level = 0; level < LEVELS; level++) {
        counts[level] += times * (path >> level & 1);
        sizes[level] += times * (path >> level & 1) * (path + 1);
    }
}

// The hot paths keep their routes while others take their numbers.
int main(void) {
    uint64_t random = 1;
    for (size_t turn = 0; turn < PASSES * PATHS; turn++) {
        follow(next_random(&random) % PATHS, 1 + next_random(&random) % REPEATS);
        follow(turn / 16 % HOT_PATHS * 7919 % PATHS, 1);
    }
    for (size_t level = 0; level < LEVELS; level++)
        say("%zu %zu", counts[level], sizes[level]);
    return 0;
}
