// Small programs whose answers are known. The first argument names one.
#include "../common.h"

FRAME static void *make_kept(size_t size) {
    return keep(malloc(size));
}

FRAME static void make_temporary(void) {
    free(keep(malloc(40)));
}

FRAME static void release(void *block) {
    free(block);
    keep(NULL);
}

// 107 events. The peak is 8,000 bytes, and 3,000 stay.
FRAME static void ledger(void) {
    make_kept(1000);
    void *large = announce(make_kept(5000), 5000);
    void *grown = keep(realloc(make_kept(100), 2000));
    release(large);
    for (int i = 0; i < 50; i++)
        make_temporary();
    free(keep(NULL));
    CHECK(grown && !keep(malloc(opaque(SIZE_MAX / 2))));
    free(keep(calloc(3, 100)));
}

FRAME static void make_spike(void) {
    void *block = keep(malloc(1 << 30));
    CHECK(block);
    free(block);
}

FRAME static void spike(void) {
    for (int i = 0; i < 300000; i++)
        i == 123456 ? make_spike() : make_temporary();
}

FRAME static void remember_request(void) {
    keep(malloc(64));
}

FRAME static void refill_cache(void **slot) {
    free(*slot);
    *slot = keep(malloc(4096));
}

FRAME static char *append_line(char *text, size_t lines) {
    return keep(realloc(text, 80 * lines));
}

// Only remember_request() keeps growing, and only append_line() makes chains of reallocs.
FRAME static void server(void) {
    static void *cache[50];
    make_kept(1 << 20);
    for (int request = 0; request < 2000; request++) {
        remember_request();
        refill_cache(&cache[request % COUNT_OF(cache)]);
        char *text = NULL;
        for (size_t lines = 1; lines <= 6; lines++)
            text = append_line(text, lines);
        free(text);
    }
}

FRAME static void double_free(void) {
    void *block = announce(make_kept(24), 24);
    release(block);
    release(block);
}

static void *slots[1000];

FRAME static void churn(uint64_t seed, int steps) {
    for (int step = 0; step < steps; step++) {
        size_t size = next_random(&seed) % (step % 16 ? 200 : 5000);
        void **slot = &slots[next_random(&seed) % COUNT_OF(slots)];
        void *block = __atomic_exchange_n(slot, NULL, __ATOMIC_ACQ_REL);
        if (step % 4 == 0) {
            block = keep(realloc(block, size + 1));
        } else {
            release(block);
            block = make_kept(size);
        }
        free(__atomic_exchange_n(slot, block, __ATOMIC_ACQ_REL));
    }
}

static void *churn_briefly(void *index) {
    pthread_setname_np(pthread_self(), index ? "second" : "first");
    churn((uintptr_t)index, 5000);
    return NULL;
}

// The threads free each other's blocks.
FRAME static void threads(void) {
    run_threads(churn_briefly, 2);
}

FRAME static void make_elder(void) {
    announce(keep(malloc(77777)), 77777);
}

// Churns once for each line of input.
FRAME static void rounds(void) {
    make_elder();
    for (uint64_t round = 0; wait_for_line(); round++) {
        churn(round, 10000);
        say("done");
    }
}

FRAME static void hoard(void) {
    uint64_t seed = 1;
    for (int i = 0; i < 60000; i++)
        make_kept(1 + next_random(&seed) % 500);
}

int main(int argc, char **argv) {
    SCENARIO(ledger)
    SCENARIO(spike)
    SCENARIO(server)
    SCENARIO(double_free)
    SCENARIO(threads)
    SCENARIO(rounds)
    SCENARIO(hoard)
    return NO_SUCH_SCENARIO;
}
