// What the fuzzers share.
#pragma once

#include "base/common.h"

// libFuzzer's side of the contract.
int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

// A file in memory that lasts as long as the process.
struct memory_file {
    int fd;
    char path[32];
};

struct memory_file memory_file_create(void);
void memory_file_set(const struct memory_file *file, const uint8_t *data, size_t size);

void fuzz_set_up(void);

// Runs a command. The trace's path goes after the first word, and OUT stands for `output_path`.
bool fuzz_ask(const char *question, char *path, char *output_path);
