// Decides when the program maps more of its pool.
//
// Some of it is needed: a ring and a buffer for each thread, and room for a record that may not be
// dropped. The rest only lets threads run ahead of the recorder. That part stays small in a program
// that limits its address space. In one that restricts its system calls, which may not allow ours,
// it is mapped beforehand.
#pragma once

#include "wire/notice.h"

// Maps segments until there are that many. False if that cannot be done.
bool pool_growth_reach(uint32_t segment_count);

// Whether such a record may go into that segment, which is then mapped.
bool pool_growth_allows(uint32_t segment, enum record_need need);

// Before the program restricts its own system calls.
void pool_growth_expect_sandbox(void);
