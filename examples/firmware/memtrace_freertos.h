/* Include this at the end of FreeRTOSConfig.h, and compile freertos.c, to report FreeRTOS's heap
 * and its tasks. A block's size is what it takes from the heap, which includes its header. */
#ifndef MEMTRACE_FREERTOS_H
#define MEMTRACE_FREERTOS_H

#ifndef __ASSEMBLER__

#include <memtrace/port.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The heap "FreeRTOS". Give it its memory with memtrace_heap_add_core, to see the free runs. */
memtrace_heap memtrace_freertos_heap(void);
void memtrace_freertos_forget_task(const void *task);

#ifdef __cplusplus
}
#endif

/* These expand inside pvPortMalloc and vPortFree. The size of a call that failed is given as 0. */
#define traceMALLOC(address, size)                                                                 \
    memtrace_port_allocate_from(__builtin_return_address(0), memtrace_freertos_heap(), address,    \
                                (address) ? (size) : xWantedSize)
#define traceFREE(address, size)                                                                   \
    memtrace_port_free_from(__builtin_return_address(0), memtrace_freertos_heap(), address)
#define traceTASK_DELETE(task) memtrace_freertos_forget_task(task)

#endif

/* So a stack ends at its task's function. */
#ifndef configTASK_RETURN_ADDRESS
#define configTASK_RETURN_ADDRESS 0
#endif
#ifndef INCLUDE_xTaskGetSchedulerState
#define INCLUDE_xTaskGetSchedulerState 1
#endif
#ifndef INCLUDE_xTaskGetCurrentTaskHandle
#define INCLUDE_xTaskGetCurrentTaskHandle 1
#endif

#endif
