// The floor under any tool that times every event: hooks that read the time stamp counter, no more.
#include <stdint.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static _Thread_local volatile uint64_t last_stamp __attribute__((tls_model("initial-exec")));

static void *stamp(void *block) {
    if (block)
        last_stamp = __builtin_ia32_rdtsc();
    return block;
}

void *malloc(size_t size) {
    return stamp(__libc_malloc(size));
}

void *calloc(size_t count, size_t size) {
    return stamp(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size) {
    return stamp(__libc_realloc(block, size));
}

void free(void *block) {
    __libc_free(stamp(block));
}
