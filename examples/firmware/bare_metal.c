// The lock and the threads of a Cortex-M with no RTOS. No interrupt is ever masked: memtrace queues
// the calls of one that comes in the middle of another call.
#include "cortex_m.h"

#include <memtrace/port.h>

void memtrace_port_lock(void) {}

void memtrace_port_unlock(void) {}

struct memtrace_port_thread *memtrace_port_thread(void) {
    static struct memtrace_port_thread program = {.id = 1, .name = "main"};
    static struct memtrace_port_thread interrupt = {.name = "interrupt"};
    return cortex_m_is_in_interrupt() ? &interrupt : &program;
}
