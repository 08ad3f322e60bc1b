// What a port keeps for each thread.
#pragma once

#include <memtrace/port.h>
#include <stdbool.h>
#include <stdint.h>

// The `state` of a struct memtrace_port_thread.
struct thread {
    uint64_t scope;
    uint32_t serial;
    uint16_t ring;
    volatile bool is_busy;
};

static inline struct thread *state_of(struct memtrace_port_thread *thread) {
    return (struct thread *)(void *)thread->state;
}
