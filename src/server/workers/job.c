#include "server/workers/job.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/socket.h"
#include "server/workers/pool.h"
#include "server/workers/worker.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 8, TURN_POLL_MILLISECONDS = 10, MOST_WARNINGS = 256 };

// A query that takes longer than this then yields to those that follow the cursor.
static const uint64_t FOREGROUND_NS = 400 * NS_PER_MILLISECOND;
// A kept worker whose client has hung up is killed only once its query is this old: what it has
// learnt serves the next.
static const uint64_t GRACE_NS = 500 * NS_PER_MILLISECOND;
static const uint64_t NO_DEADLINE = UINT64_MAX;

enum job_state {
    JOB_RUNNING,
    JOB_ANSWERED,
    JOB_REFUSED,   // The worker sent an error, or none could be started.
    JOB_LOST,      // The worker has ended, or talks nonsense.
    JOB_ABANDONED, // The client has hung up.
};

static atomic_uint running_count;

void job_free(struct job *job) {
    fd_cleanup(&job->answer_fd);
    array_free(&job->warnings);
}

static enum job_state send_request(struct job *job, struct child *process, struct error *err) {
    CLEANUP(packet_free) struct packet packet = packet_of_request(job->request);
    job->warnings.count = 0;
    if (job->input_count) {
        fd_cleanup(&job->answer_fd);
        job->answer_fd = file_create_temporary(err);
        if (job->answer_fd < 0)
            return JOB_REFUSED;
        packet.fds[packet.fd_count++] = job->answer_fd;
        for (size_t i = 0; i < job->input_count; i++)
            packet.fds[packet.fd_count++] = job->input_fds[i];
    }
    if (!process->id && !child_start(process, WORKER_FLAG)) {
        error_from_errno(err, "cannot start the query");
        return JOB_REFUSED;
    }
    return packet_send(process->socket, &packet) ? JOB_RUNNING : JOB_LOST;
}

static enum job_state take_reply(struct job *job, int socket, struct error *err) {
    CLEANUP(packet_free) struct packet packet = {0};
    if (!packet_receive(socket, &packet))
        return JOB_LOST;
    struct error warning;
    struct progress progress;
    switch (packet.kind) {
    case PACKET_WARNING:
        if (!packet_read_error(&packet, &warning))
            return JOB_LOST;
        if (job->warnings.count < MOST_WARNINGS)
            array_push(&job->warnings, warning);
        return JOB_RUNNING;
    case PACKET_PROGRESS:
        if (!packet_read_progress(&packet, &progress))
            return JOB_LOST;
        if (job->on_progress)
            job->on_progress(job->context, progress);
        return JOB_RUNNING;
    case PACKET_ANSWER:
        return JOB_ANSWERED;
    case PACKET_ERROR:
        return packet_read_error(&packet, err) ? JOB_REFUSED : JOB_LOST;
    case PACKET_REQUEST:
        break;
    }
    return JOB_LOST;
}

// As poll() takes it.
static int milliseconds_until(uint64_t deadline_ns) {
    if (deadline_ns == NO_DEADLINE)
        return -1;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    return deadline_ns > now_ns ? (int)((deadline_ns - now_ns) / NS_PER_MILLISECOND) : 0;
}

// Takes the worker's replies until its last. At the deadline, the job is still running.
static enum job_state follow(struct job *job, const struct child *process, int client_socket,
                             uint64_t deadline_ns, struct error *err) {
    enum { WORKER, CLIENT };
    struct pollfd peers[] = {[WORKER] = {.fd = process->socket, .events = POLLIN},
                             [CLIENT] = {.fd = client_socket, .events = POLLRDHUP}};
    enum job_state state = JOB_RUNNING;
    while (state == JOB_RUNNING) {
        int ready = poll(peers, COUNT_OF(peers), milliseconds_until(deadline_ns));
        if (ready == 0)
            break;
        if (ready < 0)
            state = errno == EINTR ? JOB_RUNNING : JOB_LOST;
        else if (peers[CLIENT].revents)
            state = JOB_ABANDONED;
        else
            state = take_reply(job, process->socket, err);
    }
    return state;
}

// JOB_LOST if all are busy, or if the one that was taken had ended, as an idle one does.
static enum job_state run_in_kept_worker(struct job *job, struct error *err) {
    struct kept_worker *worker =
        pool_take(request_operand(job->request, 0), job->request->syntax->name);
    if (!worker)
        return JOB_LOST;
    uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    enum job_state state = send_request(job, &worker->process, err);
    if (state == JOB_RUNNING)
        state = follow(job, &worker->process, job->client_socket, NO_DEADLINE, err);
    enum job_state worker_state = state;
    if (state == JOB_ABANDONED) {
        pool_abandon(worker);
        worker_state = follow(job, &worker->process, -1, started_ns + GRACE_NS, err);
    }
    if (worker_state == JOB_RUNNING || worker_state == JOB_LOST)
        child_end(&worker->process);
    pool_give_back(worker);
    return state;
}

static enum job_state run_in_new_worker(struct job *job, struct error *err) {
    struct child process = {0};
    uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    enum job_state state = send_request(job, &process, err);
    if (state == JOB_RUNNING)
        state = follow(job, &process, job->client_socket, started_ns + FOREGROUND_NS, err);
    if (state == JOB_RUNNING) {
        child_yield(&process);
        state = follow(job, &process, job->client_socket, NO_DEADLINE, err);
    }
    struct child_ending ending = child_end(&process);
    if (state == JOB_LOST && ending.is_by_signal)
        error_set(err, "the query was ended by signal %u", ending.code);
    else if (state == JOB_LOST)
        error_set(err, "the query ended with status %u and no answer", ending.code);
    return state;
}

// False if the client hangs up first.
static bool await_turn(const struct job *job) {
    struct pollfd client = {.fd = job->client_socket, .events = POLLRDHUP};
    while (atomic_fetch_add(&running_count, 1) >= MOST_AT_ONCE) {
        atomic_fetch_sub(&running_count, 1);
        if (poll(&client, 1, TURN_POLL_MILLISECONDS) > 0)
            return false;
    }
    return true;
}

bool job_run(struct job *job, struct error *err) {
    enum job_state state = JOB_ABANDONED;
    if (await_turn(job)) {
        state = job->is_repeated ? run_in_kept_worker(job, err) : JOB_LOST;
        if (state == JOB_LOST)
            state = run_in_new_worker(job, err);
        atomic_fetch_sub(&running_count, 1);
    }
    if (state == JOB_ABANDONED)
        return error_set(err, "the request was abandoned");
    if (state == JOB_ANSWERED && job->answer_fd >= 0)
        lseek(job->answer_fd, 0, SEEK_SET);
    return state == JOB_ANSWERED;
}
