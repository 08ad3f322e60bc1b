// The time that the allocator sees, which is that of the recording.
//
// jemalloc and mimalloc give free pages back after a delay, and a replay takes another time than
// the program did. So the player's executable defines clock_gettime(), in place of libc's.
#pragma once

#include <stdint.h>

// Since the start of the run.
void player_clock_set(uint64_t time_ns);
// The real one.
uint64_t player_clock_thread_cpu_ns(void);
