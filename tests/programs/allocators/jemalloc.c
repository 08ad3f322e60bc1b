// jemalloc's own entry points.
#include "../common.h"

#include <jemalloc/jemalloc.h>

FRAME static void every_entry_point(void) {
    dallocx(announce(mallocx(10, 0), 10), 0);
    sdallocx(announce(mallocx(20, MALLOCX_ALIGN(256)), 20), 20, MALLOCX_ALIGN(256));
    free(announce(rallocx(announce(mallocx(30, MALLOCX_ZERO), 30), 70000, 0), 70000));
    char *block = announce(malloc(100), 100);
    CHECK(xallocx(block, 1000, 0, 0) < 1000);
    CHECK(!rallocx(block, opaque(SIZE_MAX / 2), 0));
    CHECK(xallocx(block, 101, 0, 0) == 112);
    announce(block, 101);
    CHECK(xallocx(block, 102, 500, 0) == 112);
    dallocx(announce(block, 112), 0);
    CHECK(!mallocx(opaque(SIZE_MAX / 2), 0));
}

static void with_a_thread(void) {
    pthread_join(start_thread(keep, 0), NULL);
    every_entry_point();
}

static void reset_arena(bool by_name) {
    unsigned arena;
    size_t size = sizeof arena, numbers[3], count = COUNT_OF(numbers);
    CHECK(mallctl("arenas.create", &arena, &size, NULL, 0) == 0);
    char name[32];
    snprintf(name, sizeof name, "arena.%u.reset", arena);
    CHECK(mallctlnametomib(name, numbers, &count) == 0);
    for (int round = 0; round < 3; round++) {
        keep(mallocx(100, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE));
        CHECK(by_name ? mallctl(name, NULL, NULL, NULL, 0) == 0
                      : mallctlbymib(numbers, count, NULL, NULL, NULL, 0) == 0);
    }
}

static void reset_by_name(void) {
    reset_arena(true);
}

static void reset_by_numbers(void) {
    reset_arena(false);
}

static void purge(void) {
    size_t numbers[3], count = COUNT_OF(numbers);
    CHECK(mallctl("arena.0.purge", NULL, NULL, NULL, 0) == 0);
    CHECK(mallctlnametomib("arena.0.purge", numbers, &count) == 0);
    CHECK(mallctlbymib(numbers, count, NULL, NULL, NULL, 0) == 0);
}

int main(int argc, char **argv) {
    SCENARIO(every_entry_point)
    SCENARIO(with_a_thread)
    SCENARIO(reset_by_name)
    SCENARIO(reset_by_numbers)
    SCENARIO(purge)
    return NO_SUCH_SCENARIO;
}
