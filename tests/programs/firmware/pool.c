// Firmware with a pool of its own. TICK_CYCLES adds an interrupt that allocates, and BUFFER_BYTES
// takes the place of the link.
#include "board.h"

#include <memtrace/port.h>
#include <stdbool.h>

#define FRAME __attribute__((noinline))

enum { SLOTS = 256, SLOT_BYTES = 64, PACKETS = 3000, PACKETS_PER_LEAK = 100, HELD = 32 };

#ifdef __ARM_FP
typedef float strength;
#else
typedef int strength;
#endif

static _Alignas(8) char slots[SLOTS][SLOT_BYTES];
volatile bool is_taken[SLOTS];
static memtrace_heap heap;
static volatile int sink;

FRAME void *pool_allocate(size_t size) {
    size_t slot = 0;
    while (is_taken[slot])
        slot++;
    is_taken[slot] = true;
    memtrace_allocate(heap, slots[slot], size); // LINE pool_allocate
    sink++;
    return slots[slot];
}

FRAME void pool_free(void *block) {
    memtrace_free(heap, block);
    is_taken[((char *)block - slots[0]) / SLOT_BYTES] = false;
}

FRAME void on_packet(unsigned number) {
    static void *held[HELD];
    void **place = &held[number * number / 7 % HELD];
    if (*place)
        pool_free(*place);
    *place = pool_allocate(25 + number % 40);
}

static inline __attribute__((always_inline)) void remember_peer(void) {
    pool_allocate(24); // LINE remember_peer
}

FRAME void on_disconnect(strength signal) {
    volatile char name[600]; // These need the rarer instructions for unwinding.
    name[sink % 600] = 1;
    remember_peer(); // LINE on_disconnect
    sink += name[0] + (signal > 1);
}

// The linker drops it, and leaves its DWARF at address 0.
FRAME void never_called(void) {
#pragma GCC unroll 400
    for (int i = 0; i < 400; i++)
        sink += i;
}

#ifdef TICK_CYCLES
static volatile unsigned ticks;

void SysTick_Handler(void) {
    char(*own_slots)[SLOT_BYTES] = &slots[SLOTS - 2];
    if (ticks)
        memtrace_free(heap, own_slots[(ticks - 1) % 2]);
    memtrace_allocate(heap, own_slots[ticks++ % 2], 8);
    sink++;
}
#endif

// With --wrap, the line takes its time, as a real one does.
int __real_memtrace_port_send(const void *bytes, size_t size);
int __wrap_memtrace_port_send(const void *bytes, size_t size) {
    for (size_t i = 0; i < 200 * size; i++)
        sink++;
    return __real_memtrace_port_send(bytes, size);
}

#ifdef BUFFER_BYTES
static char buffer[BUFFER_BYTES];
#endif

int main(void) {
#ifdef COPIES_CODE_TO_0
    static volatile uintptr_t zero;
    for (uintptr_t offset = zero; offset < 0x800; offset++)
        *(volatile char *)offset = *(volatile char *)(0x800 + offset);
#endif
    board_print("boot v1\r\n");
    heap = memtrace_heap_create("pool", MEMTRACE_PARENT_NONE, 0);
    memtrace_heap_add_core(heap, slots, sizeof slots);
#ifdef BUFFER_BYTES
    memtrace_port_start_buffer(buffer, sizeof buffer, 0);
#else
    memtrace_start_file("uart", 0);
#endif
#ifdef TICK_CYCLES
    board_set_ticks(TICK_CYCLES);
#endif
    for (unsigned number = 0; number < PACKETS; number++) {
        on_packet(number);
        if (number % PACKETS_PER_LEAK == 0)
            on_disconnect(sink); // LINE main
        if (number == PACKETS / 2)
            board_print("\033[0;32mlink up\033[0m\r\n");
    }
#ifdef TICK_CYCLES
    board_set_ticks(0);
    memtrace_mark("%u ticks", ticks);
#endif
#ifdef BUFFER_BYTES
    board_print("crash\r\n");
    for (unsigned number = 0; KEEPS_RUNNING; number++)
        on_packet(number);
    for (;;)
        continue;
#endif
    memtrace_shutdown();
    return 0;
}
