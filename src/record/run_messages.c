#include "record/run_messages.h"

enum { MOST_MESSAGES = 20 };

void run_messages_init(struct run_messages *messages, const struct recorder_request *request,
                       struct recorder_result *result, struct process_list *processes) {
    *messages = (struct run_messages){.request = request,
                                      .processes = processes,
                                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                                      .result = result};
}

void run_messages_free(struct run_messages *messages) {
    strings_free(&messages->told);
}

// The caller holds the mutex.
static bool is_worth_telling(struct run_messages *messages, const struct error *message) {
    size_t known = strings_count(&messages->told);
    return known <= MOST_MESSAGES && strings_add(&messages->told, message->message) == known;
}

// The caller holds the mutex.
static void add_lack(struct run_messages *messages, const char *start, const struct error *cause) {
    CLEANUP(memory_cleanup)
    char *text =
        memory_format("%s%s%s%s", start, cause->message, *cause->hint ? "; " : "", cause->hint);
    if (strings_count(&messages->result->told_lacks) > MOST_MESSAGES)
        return;
    strings_add(&messages->result->told_lacks, text);
    process_list_add_lack(messages->processes, text);
}

void run_messages_fail(struct run_messages *messages, const struct error *err) {
    pthread_mutex_lock(&messages->mutex);
    messages->result->has_failed = true;
    add_lack(messages, "a process of the run was not recorded to its end: ", err);
    if (is_worth_telling(messages, err))
        messages->request->on_failure(err);
    pthread_mutex_unlock(&messages->mutex);
}

void run_messages_warn(struct run_messages *messages, const struct error *warning) {
    pthread_mutex_lock(&messages->mutex);
    if (is_worth_telling(messages, warning))
        messages->request->on_warning(warning);
    pthread_mutex_unlock(&messages->mutex);
}

void run_messages_note_unrecorded(struct run_messages *messages, const struct error *cause) {
    run_messages_warn(messages, cause);
    pthread_mutex_lock(&messages->mutex);
    add_lack(messages, "", cause);
    pthread_mutex_unlock(&messages->mutex);
}
