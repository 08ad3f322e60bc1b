// A deterministic program in several builds. MOVED shifts its code and its lines, and MORE makes it
// keep 500 more bytes.
#include <pthread.h>
#include <stdlib.h>

#ifdef MORE
enum { NAMES = 15 };
#else
enum { NAMES = 10 };
#endif

#ifndef ROUNDS
#define ROUNDS 1000
#endif

#ifdef MOVED
#define PADDING() __asm__ volatile(".rept 100; nop; .endr")
#line 500
#else
#define PADDING() (void)0
#endif

static void *volatile kept[NAMES + 1];

__attribute__((noinline)) static void load_names(void) {
    PADDING();
    for (volatile int i = 0; i < NAMES; i++)
        kept[i] = malloc(100);
}

__attribute__((noinline)) static void *work(void *unused) {
    PADDING();
    for (volatile int i = 0; i < ROUNDS; i++) {
        free(kept[NAMES]);
        kept[NAMES] = malloc(1 + (size_t)i % 64);
    }
    return unused;
}

int main(void) {
    load_names();
    pthread_t worker;
    return pthread_create(&worker, NULL, work, NULL) || pthread_join(worker, NULL);
}
