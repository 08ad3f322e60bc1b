// Makes STEPS blocks whose sizes tell their order, freeing each after the next is made, and says a
// sum that any harm to it would change. It keeps its count of blocks in the file PROGRESS.
// usage: counting STEPS [PROGRESS]
#include "common.h"
#ifdef RECORDS_ITSELF
#include <memtrace/memtrace.h>
#endif

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

enum { SIZES = 1000, UNTOUCHED_ERRNO = 4242 };

FRAME static size_t *make_block(size_t step) {
    size_t *block = malloc(sizeof *block + step % SIZES);
    *block = step;
    return keep(block);
}

int main(int argc, char **argv) {
#ifdef RECORDS_ITSELF
    if (getenv("RECORD_TO"))
        memtrace_start_file(getenv("RECORD_TO"), 0);
#endif
    size_t steps = strtoul(argv[1], NULL, 10), sum = 0, *previous = NULL;
    volatile size_t unwatched, *made = &unwatched;
    if (argc > 2)
        made = mmap(NULL, sizeof *made, PROT_WRITE, MAP_SHARED, open(argv[2], O_RDWR), 0);
    say("%d", getpid());
    errno = UNTOUCHED_ERRNO;
    for (size_t step = 0; step < steps; step++) {
        size_t *block = make_block(step);
        *made = step + 1;
        sum += previous ? *previous : 0;
        free(previous);
        previous = block;
    }
    CHECK(*(volatile int *)&errno == UNTOUCHED_ERRNO);
    say("%zu", sum + *previous);
    return 0;
}
