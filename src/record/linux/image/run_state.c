#include "record/linux/image/run_state.h"

#include "base/os/file.h"
#include "record/linux/patch/patcher.h"

#include <sys/eventfd.h>

enum { MOST_MESSAGES = 20 };

bool run_state_open(struct run_state *run, const struct recorder_request *request,
                    struct recorder_result *result, struct error *err) {
    *run =
        (struct run_state){.request = request,
                           .patcher = patcher_create(&request->hooks, &request->recording.places),
                           .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .claim_settled = PTHREAD_COND_INITIALIZER,
                           .result = result};
    process_list_init(&run->processes);
    known_processes_init(&run->known);
    disk_budget_init(&run->budget, request->recording.keep_bytes);
    return run->wake_fd >= 0 || error_from_errno(err, "cannot make an eventfd");
}

void run_state_close(struct run_state *run) {
    patcher_destroy(run->patcher);
    strings_free(&run->messages);
    process_list_free(&run->processes);
    known_processes_free(&run->known);
    disk_budget_free(&run->budget);
    fd_cleanup(&run->wake_fd);
}

void run_state_check_hooks(struct run_state *run) {
    struct error err;
    if (patcher_check_hooks(run->patcher, &err))
        return;
    run->result->has_failed = true;
    run->request->on_failure(&err);
}

// The caller holds the mutex.
static bool is_worth_telling(struct run_state *run, const struct error *message) {
    size_t known = strings_count(&run->messages);
    return known <= MOST_MESSAGES && strings_add(&run->messages, message->message) == known;
}

// The caller holds the mutex.
static void add_lack(struct run_state *run, const char *start, const struct error *cause) {
    CLEANUP(memory_cleanup)
    char *text =
        memory_format("%s%s%s%s", start, cause->message, *cause->hint ? "; " : "", cause->hint);
    if (strings_count(&run->result->told_lacks) > MOST_MESSAGES)
        return;
    strings_add(&run->result->told_lacks, text);
    process_list_add_lack(&run->processes, text);
}

void run_state_fail(struct run_state *run, const struct error *err) {
    pthread_mutex_lock(&run->mutex);
    run->result->has_failed = true;
    add_lack(run, "a process of the run was not recorded to its end: ", err);
    if (is_worth_telling(run, err))
        run->request->on_failure(err);
    pthread_mutex_unlock(&run->mutex);
}

void run_state_warn(struct run_state *run, const struct error *warning) {
    pthread_mutex_lock(&run->mutex);
    if (is_worth_telling(run, warning))
        run->request->on_warning(warning);
    pthread_mutex_unlock(&run->mutex);
}

void run_state_note_unrecorded(struct run_state *run, const struct error *cause) {
    run_state_warn(run, cause);
    pthread_mutex_lock(&run->mutex);
    add_lack(run, "", cause);
    pthread_mutex_unlock(&run->mutex);
}
