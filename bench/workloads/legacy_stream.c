// Prints a legacy MemTrace stream like churn's: one block in four replaces one of 100,000 live
// ones. Stacks have 20 frames. As the legacy runtime does, it defines one again after 1024 others.
// usage: legacy_stream EVENTS STACKS > FILE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LIVE = 100000, FRAMES = 20, REMEMBERED = 1024, MOST_STACKS = 1 << 16, SLOT_BYTES = 256 };
enum { BEGIN = 1, END = 2, CREATE = 18, ALLOCATE = 22, FREE = 24 };

static uint64_t state = 88172645463325252u, events, stack_count, definitions;
static uint64_t defined_as[MOST_STACKS]; // 1 + the index.
static uint64_t live[LIVE];

static uint64_t next_random(void) {
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static void put(uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        putchar_unlocked((int)(value & 0x7f));
    putchar_unlocked((int)(value | 0x80));
}

static void put_text(uint64_t index, const char *text) {
    put(index);
    put(strlen(text));
    fputs(text, stdout);
}

static void begin_event(uint64_t code) {
    uint64_t stack = next_random() % stack_count;
    put(code);
    put(0);
    put(events++ / 4);
    if (defined_as[stack] && definitions - defined_as[stack] < REMEMBERED) {
        put(defined_as[stack] - 1);
        return;
    }
    put(definitions);
    defined_as[stack] = ++definitions;
    put(FRAMES);
    for (unsigned depth = 0; depth < FRAMES; depth++)
        put(0x55d0c8e00000 + depth * UINT64_C(4096) + (stack >> depth) % 64 * 48);
}

static void put_free(uint64_t address) {
    begin_event(FREE);
    put(1);
    put(address);
}

int main(int count, char **words) {
    uint64_t wanted = count == 3 ? strtoull(words[1], NULL, 10) : 0;
    stack_count = count == 3 ? strtoull(words[2], NULL, 10) : 0;
    if (stack_count == 0 || stack_count > MOST_STACKS) {
        fputs("usage: legacy_stream EVENTS STACKS > FILE\n", stderr);
        return 2;
    }
    begin_event(BEGIN);
    put(0xbfaf0003);
    put_text(0, "Linux");
    put(8);
    put(1000000);
    put(0);
    begin_event(CREATE);
    put(1);
    put_text(1, "Main");
    for (uint64_t spare = 0x7f0000000000, fresh = spare + SLOT_BYTES; events < wanted;) {
        uint64_t choice = next_random(), *slot = &live[(choice >> 8) % LIVE], old = *slot;
        begin_event(ALLOCATE);
        put(1);
        put(spare);
        put(UINT64_C(16) << (choice >> 40) % 5);
        if (choice % 4 == 0) {
            *slot = spare;
            spare = old ? old : (fresh += SLOT_BYTES);
        }
        if (choice % 4 || old)
            put_free(spare);
    }
    begin_event(END);
    return fflush(stdout) != 0;
}
