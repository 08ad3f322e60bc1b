// A port with no unwinder.
#include <memtrace/port.h>

size_t memtrace_port_stack(uintptr_t *frames, size_t capacity) {
    (void)frames, (void)capacity;
    return 0;
}
