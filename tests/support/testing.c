#include "support/testing.h"

#include "base/text/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char seed_advice[128], description[512];

static uint64_t setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    uint64_t value = fallback;
    if (text && !parse_count(text, &value))
        testing_fail(__FILE__, __LINE__, "%s must be a whole number, not \"%s\"", name, text);
    return value;
}

void for_each_seed(uint64_t default_count, void (*check)(uint64_t seed)) {
    uint64_t first = setting("MEMTRACE_TEST_FIRST_SEED", 0);
    uint64_t count = setting("MEMTRACE_TEST_SEEDS", default_count);
    for (uint64_t seed = first; seed - first < count; seed++) {
        snprintf(seed_advice, sizeof seed_advice,
                 "repeat with MEMTRACE_TEST_FIRST_SEED=%" PRIu64 " MEMTRACE_TEST_SEEDS=1\n", seed);
        check(seed);
        seed_advice[0] = description[0] = '\0';
    }
}

void testing_describe(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

void testing_fail(const char *file, int line, const char *format, ...) {
    char problem[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s\n%s%s%s", file, line, problem, description, *description ? "\n" : "",
            seed_advice);
    seed_advice[0] = description[0] = '\0';
    _fail(file, line);
    abort();
}

void testing_compare(const char *file, int line, const char *what, uint64_t actual,
                     uint64_t expected) {
    if (actual != expected)
        testing_fail(file, line, "%s is %" PRIu64 ", not %" PRIu64, what, actual, expected);
}

void testing_compare_texts(const char *file, int line, const char *what, const char *actual,
                           const char *expected) {
    if (strcmp(actual, expected) != 0)
        testing_fail(file, line, "%s is \"%s\", not \"%s\"", what, actual, expected);
}
