// What the glue asks of the core.
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool cortex_m_is_in_interrupt(void) {
    uint32_t exception;
    __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
    return exception != 0;
}
