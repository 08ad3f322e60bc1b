// What a board adds to the glue is a clock and a way to send. The log and memtrace share one UART.
#include "board.h"

#include <memtrace/port.h>
#include <string.h>

struct uart {
    uint32_t data, state, control, interrupts, divider;
};

struct timer {
    uint32_t control, value, reload;
};

struct system_tick {
    uint32_t control, reload, value;
};

#define UART ((volatile struct uart *)0x40004000)
#define TIMER ((volatile struct timer *)0x40000000)
#define SYSTEM_TICK ((volatile struct system_tick *)0xe000e010)
#define RESET_CONTROL (*(volatile uint32_t *)0xe000ed0c)
#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xe000ed88)

enum { CYCLE_NS = 40, UART_IS_FULL = 1, UART_DIVIDER = 25000000 / 115200 };

// The timer counts down, and wraps in 171 s. The port's lock is held, so the sum is safe.
uint64_t memtrace_port_clock_ns(void) {
    static uint64_t cycles;
    cycles += (uint32_t)(~TIMER->value - (uint32_t)cycles);
    return cycles * CYCLE_NS;
}

int memtrace_port_open(const char *path_or_host, int port) {
    (void)path_or_host, (void)port;
    return 0;
}

int memtrace_port_send(const void *bytes, size_t size) {
    for (const uint8_t *next = bytes; size; size--) {
        while (UART->state & UART_IS_FULL)
            continue;
        UART->data = *next++;
    }
    return 0;
}

int memtrace_port_close(void) {
    return 0;
}

void board_print(const char *text) {
    memtrace_port_send(text, strlen(text));
}

void board_set_ticks(uint32_t cycles) {
    enum { ON_WITH_INTERRUPT = 7 };
    SYSTEM_TICK->reload = cycles - 1;
    SYSTEM_TICK->control = cycles ? ON_WITH_INTERRUPT : 0;
}

// With -no-reboot, a reset ends qemu.
_Noreturn void board_exit(void) {
    RESET_CONTROL = 0x05fa0004;
    for (;;)
        continue;
}

static void on_fault(void) {
    board_print("fault\r\n");
    board_exit();
}

__attribute__((weak, alias("on_fault"))) void SVC_Handler(void);
__attribute__((weak, alias("on_fault"))) void PendSV_Handler(void);
__attribute__((weak, alias("on_fault"))) void SysTick_Handler(void);

extern char data_start[], data_end[], data_in_flash[], bss_start[], bss_end[], _estack[];
int main(void);

void Reset_Handler(void) {
#ifdef __ARM_FP
    COPROCESSOR_ACCESS = 0xf << 20;
#endif
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    UART->divider = UART_DIVIDER;
    UART->control = 1;
    TIMER->reload = TIMER->value = UINT32_MAX;
    TIMER->control = 1;
    main();
    board_exit();
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = {
    _estack,        Reset_Handler, on_fault, on_fault, [11] = SVC_Handler, [14] = PendSV_Handler,
    SysTick_Handler};
