// What the test programs share. Nothing here allocates.
#pragma once

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The function keeps its own frame and its own name.
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static inline void fail(const char *condition, int line) {
    fprintf(stderr, "line %d: %s is false\n", line, condition);
    _exit(99);
}

// Keeps the compiler from removing an allocation, and the call before it from being a tail call.
__attribute__((always_inline)) static inline void *keep(void *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

// Hides a constant from the compiler.
static inline size_t opaque(size_t value) {
    return (size_t)keep((void *)value);
}

__attribute__((format(printf, 1, 2))) static inline void say(const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    line[length++] = '\n';
    CHECK(write(STDOUT_FILENO, line, length) == length);
}

// Tells the test of a block that the trace must have.
static inline void *announce(void *block, size_t size) {
    CHECK(block);
    say("%#llx %zu", (unsigned long long)(uintptr_t)block, size); // On Windows, %p has no 0x.
    return block;
}

// Returns false at the end of the input.
static inline bool wait_for_line(void) {
    for (char letter; read(STDIN_FILENO, &letter, 1) == 1;)
        if (letter == '\n')
            return true;
    return false;
}

static inline pthread_t start_thread(void *(*function)(void *), uintptr_t argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    return thread;
}

// Runs `function` on that many threads at once, each with its index.
static inline void run_threads(void *(*function)(void *), size_t count) {
    pthread_t threads[256];
    CHECK(count <= COUNT_OF(threads));
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(function, i);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static inline uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 33);
}

// For main(): calls the function that the first argument names, and returns.
#define SCENARIO(function)                                                                         \
    if (argc > 1 && strcmp(argv[1], #function) == 0) {                                             \
        function();                                                                                \
        return 0;                                                                                  \
    }

enum { NO_SUCH_SCENARIO = 98 };

static inline void free_twice_unnoticed(void) {
    void *volatile *block = (void **)keep(malloc(40));
    free(keep((void *)block));
    block[1] = NULL; // This word is how glibc would know the block as free, and abort.
    free(keep((void *)block));
}
