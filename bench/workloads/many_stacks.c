// Keeps a block live from each of STACKS distinct stacks, and replaces them at random.
//
// usage: many_stacks STACKS ALLOCATIONS
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// A stack spells its number in base 4, with a function for each digit. Calls do not branch at
// every level, so stacks are about 30 frames deep.
enum { DIGITS = 10, BASE = 4 };

typedef void *step(unsigned long number, int digits_left, size_t size);

#define FRAME static __attribute__((noinline))
// The barrier keeps the call from becoming a jump.
#define CALL(name, callee)                                                                         \
    FRAME void *name(unsigned long number, int digits_left, size_t size) {                         \
        void *block = callee(number, digits_left, size);                                           \
        __asm__ volatile("" : : "r"(block), "i"(__COUNTER__) : "memory");                          \
        return block;                                                                              \
    }
#define DIGIT(name) CALL(name##_inner, choose) CALL(name, name##_inner)

static step choose;

DIGIT(parse)
DIGIT(check)
DIGIT(lower)
DIGIT(emit)

static step *const STEPS[BASE] = {parse, check, lower, emit};

FRAME void *choose(unsigned long number, int digits_left, size_t size) {
    void *block =
        digits_left ? STEPS[number % BASE](number / BASE, digits_left - 1, size) : malloc(size);
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

int main(int count, char **words) {
    unsigned long stacks = count == 3 ? strtoul(words[1], NULL, 10) : 0;
    void **blocks = stacks && stacks <= 1u << 2 * DIGITS ? calloc(stacks, sizeof *blocks) : NULL;
    if (!blocks) {
        fputs("usage: many_stacks STACKS ALLOCATIONS, with up to 1048576 stacks\n", stderr);
        return 2;
    }
    uint64_t random = 88172645463325252;
    for (unsigned long i = 0, allocations = strtoul(words[2], NULL, 10); i < allocations; i++) {
        random ^= random << 13;
        random ^= random >> 7;
        random ^= random << 17;
        unsigned long number = i < stacks ? i : random % stacks;
        free(blocks[number]);
        blocks[number] = choose(number, DIGITS, (size_t)16 << (random >> 40) % 5);
    }
    free(blocks); // The blocks stay, so that the end has every stack too.
    return 0;
}
