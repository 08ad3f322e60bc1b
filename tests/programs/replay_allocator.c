// glibc's malloc, counting the calls of the scenario `hand-over` in replayed.c. The counts are in a
// mapped file, since a replay's process never exits by itself.
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static struct counts {
    int64_t mallocs_on_main, callocs_on_main, reallocs_elsewhere, frees_elsewhere;
} unsaved, *counts = &unsaved;

static int is_on_main(void) {
    return syscall(SYS_gettid) == getpid();
}

#ifdef COUNTS_PATH
__attribute__((constructor)) static void save_counts(void) {
    int fd = open(COUNTS_PATH, O_RDWR | O_CREAT, 0600);
    if (ftruncate(fd, sizeof *counts) == 0)
        counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}
#endif

void *malloc(size_t size) {
    if (size == 20000 && is_on_main())
        counts->mallocs_on_main++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    if (count * size == 700 && is_on_main())
        counts->callocs_on_main++;
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
#ifdef CRASHES
    abort();
#endif
    if (block && size == 3000 && !is_on_main())
        counts->reallocs_elsewhere++;
    return __libc_realloc(block, size);
}

void free(void *block) {
    if (block && malloc_usable_size(block) / 100 == 30 && !is_on_main())
        counts->frees_elsewhere++;
    __libc_free(block);
}
