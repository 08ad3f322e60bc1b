// The demos' board again, for `qemu-system-riscv32 -M virt`, with no C library. Stacks come from
// frame pointers.
#include "board.h"

#include <memtrace/port.h>

#define UART_DATA (*(volatile uint8_t *)0x10000000)
#define TIME (*(volatile uint32_t *)0x0200bff8)
#define POWER (*(volatile uint32_t *)0x00100000)

uint64_t memtrace_port_clock_ns(void) {
    return (uint64_t)TIME * 100;
}

void memtrace_port_lock(void) {}

void memtrace_port_unlock(void) {}

struct memtrace_port_thread *memtrace_port_thread(void) {
    static struct memtrace_port_thread program = {.id = 1, .name = "main"};
    return &program;
}

size_t memtrace_port_stack(uintptr_t *frames, size_t capacity) {
    size_t count = 0;
    for (const uintptr_t *frame = __builtin_frame_address(0); frame[-2] && count < capacity;
         frame = (const uintptr_t *)frame[-2])
        frames[count++] = frame[-1];
    return count;
}

int memtrace_port_open(const char *path_or_host, int port) {
    (void)path_or_host, (void)port;
    return 0;
}

int memtrace_port_send(const void *bytes, size_t size) {
    for (const uint8_t *next = bytes; size; size--)
        UART_DATA = *next++;
    return 0;
}

int memtrace_port_close(void) {
    return 0;
}

void board_print(const char *text) {
    for (; *text; text++)
        memtrace_port_send(text, 1);
}

void *memset(void *bytes, int value, size_t size) {
    while (size--)
        ((volatile char *)bytes)[size] = (char)value;
    return bytes;
}

void *memcpy(void *to, const void *from, size_t size) {
    while (size--)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}

int main(void);

void Reset_Handler(void) {
    main();
    POWER = 0x5555;
}

__asm__(".section .vectors, \"ax\"\n"
        "la sp, _estack\n"
        "li s0, 0\n"
        "call Reset_Handler\n"
        "1: j 1b");
