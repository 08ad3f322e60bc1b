// Two tasks of FreeRTOS pass messages, and one of them leaks those that it rejects.
#include "FreeRTOS.h"
#include "board.h"
#include "queue.h"
#include "task.h"

enum { MESSAGES = 1000, STACK_WORDS = 512, QUEUE_LENGTH = 8 };

uint8_t ucHeap[configTOTAL_HEAP_SIZE] __attribute__((aligned(8)));
static QueueHandle_t queue;

static void receive_from_radio(void *unused) {
    (void)unused;
    for (int number = 1; number <= MESSAGES; number++) {
        int *message = pvPortMalloc(24);
        *message = number;
        xQueueSend(queue, &message, portMAX_DELAY);
    }
    vTaskDelete(NULL);
}

static void handle_messages(void *unused) {
    (void)unused;
    for (int count = 0; count < MESSAGES; count++) {
        int *message;
        xQueueReceive(queue, &message, portMAX_DELAY);
        if (*message % 50 != 0)
            vPortFree(message);
    }
    while (uxTaskGetNumberOfTasks() > 2) // The idle task frees the other's stack.
        vTaskDelay(1);
    memtrace_mark("%u bytes free", (unsigned)xPortGetFreeHeapSize());
    memtrace_shutdown();
    board_exit();
}

int main(void) {
    memtrace_heap_add_core(memtrace_freertos_heap(), ucHeap, sizeof ucHeap);
    memtrace_start_file("uart", 0);
    queue = xQueueCreate(QUEUE_LENGTH, sizeof(int *));
    xTaskCreate(receive_from_radio, "radio", STACK_WORDS, NULL, 1, NULL);
    xTaskCreate(handle_messages, "handler", STACK_WORDS, NULL, 1, NULL);
    vTaskStartScheduler();
    return 1;
}
