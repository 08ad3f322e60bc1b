#include "record/process_list.h"

#include "base/os/clock.h"

#include <unistd.h>

// What the list and the end of its file may take.
enum { ROOM_FOR_LIST_BYTES = 4096, ROOM_PER_PROCESS_BYTES = 96 };

void process_list_init(struct process_list *list) {
    *list = (struct process_list){.run_id = hash_u64(clock_ns(CLOCK_REALTIME)) + (uint64_t)getpid(),
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .closed = PTHREAD_COND_INITIALIZER};
}

void process_list_free(struct process_list *list) {
    array_free(&list->processes);
    strings_free(&list->suffixes);
    map_free(&list->starters);
    strings_free(&list->lacks);
}

void process_list_add(struct process_list *list, struct listed_process process) {
    pthread_mutex_lock(&list->mutex);
    process.suffix = strings_get(&list->suffixes, strings_add(&list->suffixes, process.suffix));
    array_push(&list->processes, process);
    pthread_mutex_unlock(&list->mutex);
}

void process_list_add_starter(struct process_list *list, struct lineage lineage) {
    pthread_mutex_lock(&list->mutex);
    map_put(&list->starters, lineage.number, true);
    pthread_mutex_unlock(&list->mutex);
}

void process_list_add_lack(struct process_list *list, const char *text) {
    pthread_mutex_lock(&list->mutex);
    strings_add(&list->lacks, text);
    pthread_mutex_unlock(&list->mutex);
}

void process_list_close(struct process_list *list) {
    pthread_mutex_lock(&list->mutex);
    list->is_closed = true;
    pthread_cond_broadcast(&list->closed);
    pthread_mutex_unlock(&list->mutex);
}

static bool is_wrapper(const struct process_list *list, const struct listed_process *process) {
    return process->may_be_wrapper && map_get(&list->starters, process->lineage.number);
}

static void note_removed(struct builder *builder, size_t count) {
    CLEANUP(memory_cleanup)
    char *text =
        memory_format("the traces of the %zu process%s that ended first were deleted to stay "
                      "within --keep; a larger size keeps more",
                      count, count == 1 ? "" : "es");
    builder_add_lack(builder, LACK_MISSING_PROCESS, text);
}

void process_list_write(struct process_list *list, struct listed_process first,
                        struct disk_budget *budget, struct builder *builder) {
    pthread_mutex_lock(&list->mutex);
    while (!list->is_closed)
        pthread_cond_wait(&list->closed, &list->mutex);
    if (is_wrapper(list, &first))
        catalog_set_property(builder->catalog, PROPERTY_IS_OF_A_WRAPPER, true, NULL);
    size_t removed_count =
        disk_budget_stop_removing(budget, ROOM_FOR_LIST_BYTES, ROOM_PER_PROCESS_BYTES);
    array_each (process, &list->processes)
        if (!process->finished_number || process->finished_number > removed_count)
            builder_add_note(builder,
                             (struct note){.kind = NOTE_PROCESS,
                                           .process = {.suffix = process->suffix,
                                                       .pid = (uint64_t)process->pid,
                                                       .peak_bytes = process->peak_bytes,
                                                       .is_wrapper = is_wrapper(list, process)}});
    if (removed_count)
        note_removed(builder, removed_count);
    array_each (text, &list->lacks.texts)
        builder_add_lack(builder, LACK_UNRECORDED_PROCESS, *text);
    pthread_mutex_unlock(&list->mutex);
}
