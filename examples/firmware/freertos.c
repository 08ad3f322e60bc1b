// The lock, the threads and the heap of FreeRTOS on one Cortex-M core. The lock suspends the
// scheduler, as the heap's own does, and masks no interrupt.
#include "FreeRTOS.h"
#include "cortex_m.h"
#include "memtrace_freertos.h"
#include "task.h"

#include <string.h>

// Tasks beyond so many at one time count as the one thread "other tasks".
#ifndef MEMTRACE_FREERTOS_TASKS
#define MEMTRACE_FREERTOS_TASKS 16
#endif

struct known_task {
    const void *handle; // NULL in a free slot.
    struct memtrace_port_thread thread;
};

static struct known_task tasks[MEMTRACE_FREERTOS_TASKS];

static bool is_in_task(void) {
    return !cortex_m_is_in_interrupt() && xTaskGetSchedulerState() != taskSCHEDULER_NOT_STARTED;
}

void memtrace_port_lock(void) {
    if (is_in_task())
        vTaskSuspendAll();
}

void memtrace_port_unlock(void) {
    if (is_in_task())
        xTaskResumeAll();
}

static struct known_task *find_task(const void *handle) {
    for (size_t i = 0; i < MEMTRACE_FREERTOS_TASKS; i++)
        if (tasks[i].handle == handle)
            return &tasks[i];
    return NULL;
}

static struct known_task *add_task(TaskHandle_t handle) {
    static uint32_t last_id = 1;
    vTaskSuspendAll();
    struct known_task *task = find_task(NULL);
    if (task) {
        *task = (struct known_task){.handle = handle, .thread.id = ++last_id};
        strncpy(task->thread.name, pcTaskGetName(handle), sizeof task->thread.name - 1);
    }
    xTaskResumeAll();
    return task;
}

struct memtrace_port_thread *memtrace_port_thread(void) {
    static struct memtrace_port_thread start_up = {.id = 1, .name = "main"};
    static struct memtrace_port_thread interrupt = {.name = "interrupt"};
    static struct memtrace_port_thread others = {.name = "other tasks"};
    if (!is_in_task())
        return cortex_m_is_in_interrupt() ? &interrupt : &start_up;
    TaskHandle_t handle = xTaskGetCurrentTaskHandle();
    struct known_task *task = find_task(handle);
    task = task ? task : add_task(handle);
    return task ? &task->thread : &others;
}

void memtrace_freertos_forget_task(const void *handle) {
    struct known_task *task = find_task(handle);
    if (task)
        task->handle = NULL;
}

memtrace_heap memtrace_freertos_heap(void) {
    static memtrace_heap heap;
    if (!heap)
        heap = memtrace_heap_create("FreeRTOS", MEMTRACE_PARENT_NONE, 0);
    return heap;
}
