#include "server/workers/residents.h"

#include "base/bytes.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RESIDENTS = 4 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_came_back = PTHREAD_COND_INITIALIZER;
static struct resident residents[MOST_RESIDENTS];
static uint64_t uses;

static bool is_about(const struct resident *resident, const char *trace_name) {
    return resident->trace_name && strcmp(resident->trace_name, trace_name) == 0;
}

// Best is the latest to have had this query, then the latest with this trace, then the stalest.
static int64_t fitness(const struct resident *resident, const char *trace_name,
                       const char *command) {
    if (!is_about(resident, trace_name))
        return -(int64_t)resident->last_use;
    return (int64_t)(resident->last_use + (strcmp(resident->command, command) == 0 ? uses : 0));
}

static bool is_one_abandoned(const char *trace_name) {
    for (size_t i = 0; i < MOST_RESIDENTS; i++)
        if (residents[i].is_abandoned && is_about(&residents[i], trace_name))
            return true;
    return false;
}

static void set_text(char **text, const char *value) {
    free(*text);
    *text = memory_copy_text(value);
}

struct resident *residents_take(const char *trace_name, const char *command) {
    pthread_mutex_lock(&mutex);
    while (is_one_abandoned(trace_name))
        pthread_cond_wait(&one_came_back, &mutex);
    struct resident *best = NULL;
    for (struct resident *each = residents; each < residents + MOST_RESIDENTS; each++)
        if (!each->is_taken &&
            (!best || fitness(each, trace_name, command) > fitness(best, trace_name, command)))
            best = each;
    if (best) {
        set_text(&best->trace_name, trace_name);
        set_text(&best->command, command);
        best->is_taken = true;
        best->last_use = ++uses;
    }
    pthread_mutex_unlock(&mutex);
    return best;
}

void resident_abandon(struct resident *resident) {
    pthread_mutex_lock(&mutex);
    resident->is_abandoned = true;
    pthread_mutex_unlock(&mutex);
}

void resident_give_back(struct resident *resident) {
    pthread_mutex_lock(&mutex);
    resident->is_taken = resident->is_abandoned = false;
    pthread_cond_broadcast(&one_came_back);
    pthread_mutex_unlock(&mutex);
}

void residents_dismiss(const char *trace_name) {
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < MOST_RESIDENTS; i++)
        if (!residents[i].is_taken && is_about(&residents[i], trace_name))
            resident_end(&residents[i]);
    pthread_mutex_unlock(&mutex);
}

bool resident_send(const struct resident *resident, const text_array *words,
                   const int streams[RESIDENT_STREAMS]) {
    CLEANUP(array_cleanup) byte_array text = {0};
    array_each (word, words)
        bytes_append(&text, *word, strlen(*word) + 1);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(RESIDENT_STREAMS * sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){text.items, text.count},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(RESIDENT_STREAMS * sizeof(int));
    memcpy(CMSG_DATA(rights), streams, RESIDENT_STREAMS * sizeof(int));
    return text.count <= RESIDENT_MOST_BYTES &&
           sendmsg(resident->socket, &message, MSG_NOSIGNAL) >= 0;
}

void resident_end(struct resident *resident) {
    if (!resident->pid)
        return;
    close(resident->socket);
    kill(resident->pid, SIGKILL);
    while (waitpid(resident->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    resident->pid = 0;
}
