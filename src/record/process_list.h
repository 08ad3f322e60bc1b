// The list of a run's processes, which ends its first trace: those that have traces of their own,
// and why any others have none. It lets a reader of the first trace find all the rest, and know
// when one is missing. Any thread may make these calls.
#pragma once

#include "trace/write/builder.h"

#include <pthread.h>

// A program and the processes that it forks. It is the number of the image that began the program.
struct lineage {
    uint32_t number;
};

struct listed_process {
    const char *suffix; // As in struct process_note.
    pid_t pid;
    uint64_t peak_bytes;
    struct lineage lineage;
    bool may_be_wrapper;
    size_t finished_number; // From disk_budget_end_writer(), or 0.
};

struct process_list {
    uint64_t run_id; // Tells this run's traces from others of the same name. It never changes.

    pthread_mutex_t mutex; // For what follows.
    pthread_cond_t closed;
    bool is_closed;
    ARRAY(struct listed_process) processes;
    struct strings suffixes;
    struct map starters; // The lineages that have started a program.
    struct strings lacks;
};

void process_list_init(struct process_list *list);
void process_list_free(struct process_list *list);

void process_list_add(struct process_list *list, struct listed_process process);
void process_list_add_starter(struct process_list *list, struct lineage lineage);
// The text says why some process has no trace.
void process_list_add_lack(struct process_list *list, const char *text);
// Nothing more will be added.
void process_list_close(struct process_list *list);

// Waits until the list is closed, and writes it to the trace of `first`. The traces that the
// budget has removed are only counted.
void process_list_write(struct process_list *list, struct listed_process first,
                        struct disk_budget *budget, struct builder *builder);
