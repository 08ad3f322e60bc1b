// Threads, pages and text streams in a browser. A page that is opened from a disk may not share
// memory, so there is one thread, and the page runs several workers instead.
#include "base/os/os.h"

#include "base/memory.h"
#include "base/os/pages.h"

#include <stdlib.h>

size_t os_core_count(void) {
    return 1;
}

void os_run_on_threads(size_t count, void (*function)(void *argument), void *argument) {
    (void)count;
    function(argument);
}

struct os_monitor *os_monitor_create(void) {
    return NULL;
}

void os_monitor_destroy(struct os_monitor *monitor) {
    (void)monitor;
}

void os_monitor_lock(struct os_monitor *monitor) {
    (void)monitor;
}

void os_monitor_unlock(struct os_monitor *monitor) {
    (void)monitor;
}

void os_monitor_wait(struct os_monitor *monitor) {
    (void)monitor;
    abort(); // Nobody could end the wait.
}

void os_monitor_wake_all(struct os_monitor *monitor) {
    (void)monitor;
}

// The alignment is for huge pages, which a browser does not have.
void *os_allocate_aligned(size_t alignment, size_t size) {
    (void)alignment;
    return malloc(size);
}

void os_advise_huge_pages(void *block, bool is_wanted) {
    (void)block, (void)is_wanted;
}

void os_map_blocks_from(size_t size) {
    (void)size;
}

FILE *text_stream_open(struct text_stream *stream) {
    *stream = (struct text_stream){0};
    stream->out = memory_checked(open_memstream(&stream->text, &stream->length));
    return stream->out;
}

char *text_stream_close(struct text_stream *stream) {
    if (ferror(stream->out) || fclose(TAKE(stream->out)) != 0)
        memory_exhausted();
    return memory_checked(stream->text);
}

// setlocale() refers to it, and the C library's own would ask the host for an environment.
char *getenv(const char *name) {
    (void)name;
    return NULL;
}
