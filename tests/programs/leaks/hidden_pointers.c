// Pointers in places that are easy to miss. Each scenario leaks one block, in lose().
#include "sites.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>

SITE(held)
SITE(lose)

enum { PAGE = 4096, LOST_BYTES = 11 };

void **volatile tables[8];
volatile uintptr_t tagged[4];

static void **with_last_word_used(void **table, size_t usable_bytes) {
    table[usable_bytes / sizeof *table - 1] = held(100);
    return table;
}

FRAME static void usable_size(void) {
    const size_t sizes[] = {9, 100, 5000, 300001};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void **table = held(sizes[i]);
        tables[i] = with_last_word_used(table, malloc_usable_size(table));
    }
    lose(LOST_BYTES);
}

FRAME static void whole_page(void) {
    tables[0] = with_last_word_used(pvalloc(8), PAGE);
    lose(LOST_BYTES);
}

// The program never learns that the block still has the bytes that it gave up.
FRAME static void shrunk_in_place(void) {
    void **table = held(24);
    table[2] = lose(LOST_BYTES);
    tables[0] = realloc(keep(table), 16);
}

FRAME static void tags(void) {
    tagged[0] = (uintptr_t)held(100) | (uintptr_t)5 << 48;
    tagged[1] = (uintptr_t)held(100) | (uintptr_t)0xa0 << 56;
    tagged[2] = (uintptr_t)held(100) | (uintptr_t)0xfffc << 48; // As in a NaN.
    tagged[3] = (uintptr_t)held(100) | (uintptr_t)0x1ffff << 47 | 3;
    lose(LOST_BYTES);
}

// The page keeps its contents, but leaves the page table.
static void hold_in_absent_page(int fd) {
    CHECK(fd < 0 || ftruncate(fd, 4 * PAGE) == 0);
    int flags = fd < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED;
    void **table = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);
    CHECK(table != MAP_FAILED);
    table[2 * PAGE / sizeof *table] = held(100);
    CHECK(madvise(keep(table), 4 * PAGE, MADV_DONTNEED) == 0);
    lose(LOST_BYTES);
}

FRAME static void absent_shared_memory(void) {
    hold_in_absent_page(-1);
}

FRAME static void absent_memory_file(void) {
    hold_in_absent_page(memfd_create("table", 0));
}

FRAME static void absent_file(void) {
    hold_in_absent_page(open("table", O_RDWR | O_CREAT, 0600));
}

FRAME static void absent_deleted_file(void) {
    int fd = open("table", O_RDWR | O_CREAT, 0600);
    hold_in_absent_page(fd);
    CHECK(unlink("table") == 0 && close(fd) == 0);
}

// A forked child starts with no page of shared memory in its page table.
FRAME static void absent_after_fork(void) {
    void **table = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    table[1] = held(100);
    lose(LOST_BYTES);
    if (fork())
        wait(NULL);
}

FRAME static void usable_size_after_fork(void) {
    usable_size();
    if (fork())
        wait(NULL);
}

int main(int argc, char **argv) {
    SCENARIO(usable_size)
    SCENARIO(whole_page)
    SCENARIO(shrunk_in_place)
    SCENARIO(tags)
    SCENARIO(absent_shared_memory)
    SCENARIO(absent_memory_file)
    SCENARIO(absent_file)
    SCENARIO(absent_deleted_file)
    SCENARIO(absent_after_fork)
    SCENARIO(usable_size_after_fork)
    return NO_SUCH_SCENARIO;
}
