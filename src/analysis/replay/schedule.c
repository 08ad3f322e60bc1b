#include "analysis/replay/schedule.h"

void schedule_free(struct schedule *schedule) {
    array_free(&schedule->ready);
    array_each (queue, &schedule->queues)
        array_free(&queue->commands);
    array_free(&schedule->queues);
    array_free(&schedule->waiting_threads);
    array_free(&schedule->is_awaited);
    array_free(&schedule->free_slots);
    array_free(&schedule->slots_freed_in_window);
}

uint32_t schedule_take_slot(struct schedule *schedule) {
    if (!schedule->free_slots.count) {
        array_push(&schedule->is_awaited, true);
        return (uint32_t)schedule->is_awaited.count - 1;
    }
    uint32_t slot = schedule->free_slots.items[--schedule->free_slots.count];
    schedule->is_awaited.items[slot] = true;
    return slot;
}

void schedule_add(struct schedule *schedule, uint32_t thread, struct player_command command) {
    array_extend(&schedule->queues, (size_t)thread + 1);
    struct command_queue *queue = &schedule->queues.items[thread];
    if (!queue->commands.count)
        array_push(&schedule->waiting_threads, thread);
    array_push(&queue->commands, command);
    schedule->window_commands++;
    if (command.kind == COMMAND_FREE)
        array_push(&schedule->slots_freed_in_window, command.slot);
    else if (command.kind == COMMAND_REALLOCATE)
        array_push(&schedule->slots_freed_in_window, command.old_slot);
}

static void switch_to(struct schedule *schedule, uint32_t thread) {
    if (schedule->running_thread != thread)
        array_push(&schedule->ready,
                   (struct player_command){.kind = COMMAND_SWITCH, .thread = thread});
    schedule->running_thread = thread;
}

static bool must_wait(const struct schedule *schedule, const struct player_command *command) {
    if (command->kind == COMMAND_REALLOCATE)
        return schedule->is_awaited.items[command->old_slot];
    return (command->kind == COMMAND_FREE || command->kind == COMMAND_TOUCH) &&
           schedule->is_awaited.items[command->slot];
}

// Returns whether it got to the end of its queue.
static bool run_thread(struct schedule *schedule, uint32_t thread) {
    struct command_queue *queue = &schedule->queues.items[thread];
    for (; queue->done_count < queue->commands.count; queue->done_count++) {
        const struct player_command *command = &queue->commands.items[queue->done_count];
        if (must_wait(schedule, command))
            return false;
        switch_to(schedule, thread);
        array_push(&schedule->ready, *command);
        schedule->is_awaited.items[command->slot] = false;
    }
    // Otherwise each of many threads would keep the room for a whole window.
    if (thread != 0)
        array_free(&queue->commands);
    queue->commands.count = queue->done_count = 0;
    return true;
}

// Each round gets on, since the command that was added first never has to wait.
void schedule_end_window(struct schedule *schedule) {
    u32_array *waiting = &schedule->waiting_threads;
    while (waiting->count) {
        size_t left_count = 0;
        array_each (thread, waiting)
            if (!run_thread(schedule, *thread))
                waiting->items[left_count++] = *thread;
        waiting->count = left_count;
    }
    array_each (slot, &schedule->slots_freed_in_window)
        array_push(&schedule->free_slots, *slot);
    schedule->slots_freed_in_window.count = schedule->window_commands = 0;
}

void schedule_add_after_all(struct schedule *schedule, struct player_command command) {
    schedule_end_window(schedule);
    if (command.kind == COMMAND_END_THREAD && command.thread == schedule->running_thread)
        switch_to(schedule, 0);
    array_push(&schedule->ready, command);
}
