// cmocka, and what seeded tests add to it: a failure says which seed and which question it was.
//
// MEMTRACE_TEST_SEEDS=N runs N seeds in each test, and MEMTRACE_TEST_FIRST_SEED=N starts at N.
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(claim) static void claim(void **state __attribute__((unused)))

void for_each_seed(uint64_t default_count, void (*check)(uint64_t seed));

// What is being asked now, for the message of a failure.
void testing_describe(const char *format, ...) PRINTF_FORMAT(1, 2);

_Noreturn void testing_fail(const char *file, int line, const char *format, ...)
    PRINTF_FORMAT(3, 4);
void testing_compare(const char *file, int line, const char *what, uint64_t actual,
                     uint64_t expected);
void testing_compare_texts(const char *file, int line, const char *what, const char *actual,
                           const char *expected);

// Unlike cmocka's own, these are known to the static analyzer not to return from a failure.
#define EXPECT(claim) ((claim) ? (void)0 : testing_fail(__FILE__, __LINE__, "%s", #claim))
#define EXPECT_EQUAL(actual, expected)                                                             \
    testing_compare(__FILE__, __LINE__, #actual, actual, expected)
#define EXPECT_TEXT(actual, expected)                                                              \
    testing_compare_texts(__FILE__, __LINE__, #actual, actual, expected)
#define EXPECT_OK(call, err)                                                                       \
    ((call) ? (void)0 : testing_fail(__FILE__, __LINE__, "%s: %s", #call, (err).message))
