// The board that the demos run on: Arm's MPS2 with a Cortex-M4, as `qemu-system-arm -M mps2-an386`
// has it. Its start-up code calls main, and ends qemu when that returns.
#pragma once

#include <stdint.h>

void board_print(const char *text);
// Has SysTick_Handler called once in so many cycles, or no more after 0.
void board_set_ticks(uint32_t cycles);
_Noreturn void board_exit(void);

void SVC_Handler(void);
void PendSV_Handler(void);
void SysTick_Handler(void);
