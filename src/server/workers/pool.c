#include "server/workers/pool.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KEPT = 4 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_came_back = PTHREAD_COND_INITIALIZER;
static struct kept_worker workers[MOST_KEPT];
static uint64_t uses;

static bool is_about(const struct kept_worker *worker, const char *trace_name) {
    return worker->trace_name && strcmp(worker->trace_name, trace_name) == 0;
}

static bool had_query(const struct kept_worker *worker, const char *query_name) {
    return worker->query_name && strcmp(worker->query_name, query_name) == 0;
}

// Best is the latest to have had this query on this trace, then the latest with this trace. Failing
// those, the one that has been idle longest gives up its session.
static bool is_better(const struct kept_worker *a, const struct kept_worker *b,
                      const char *trace_name, const char *query_name) {
    bool has_trace = is_about(a, trace_name);
    if (has_trace != is_about(b, trace_name))
        return has_trace;
    if (!has_trace)
        return a->last_use < b->last_use;
    if (had_query(a, query_name) != had_query(b, query_name))
        return had_query(a, query_name);
    return a->last_use > b->last_use;
}

static bool is_one_abandoned(const char *trace_name) {
    for (size_t i = 0; i < MOST_KEPT; i++)
        if (workers[i].is_abandoned && is_about(&workers[i], trace_name))
            return true;
    return false;
}

static void set_text(char **text, const char *value) {
    free(*text);
    *text = memory_copy_text(value);
}

struct kept_worker *pool_take(const char *trace_name, const char *query_name) {
    pthread_mutex_lock(&mutex);
    while (is_one_abandoned(trace_name))
        pthread_cond_wait(&one_came_back, &mutex);
    struct kept_worker *best = NULL;
    for (struct kept_worker *each = workers; each < workers + MOST_KEPT; each++)
        if (!each->is_taken && (!best || is_better(each, best, trace_name, query_name)))
            best = each;
    if (best) {
        set_text(&best->trace_name, trace_name);
        set_text(&best->query_name, query_name);
        best->is_taken = true;
        best->last_use = ++uses;
    }
    pthread_mutex_unlock(&mutex);
    return best;
}

void pool_abandon(struct kept_worker *worker) {
    pthread_mutex_lock(&mutex);
    worker->is_abandoned = true;
    pthread_mutex_unlock(&mutex);
}

void pool_give_back(struct kept_worker *worker) {
    pthread_mutex_lock(&mutex);
    worker->is_taken = false;
    worker->is_abandoned = false;
    pthread_cond_broadcast(&one_came_back);
    pthread_mutex_unlock(&mutex);
}

void pool_dismiss(const char *trace_name) {
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < MOST_KEPT; i++)
        if (!workers[i].is_taken && is_about(&workers[i], trace_name))
            child_end(&workers[i].process);
    pthread_mutex_unlock(&mutex);
}
