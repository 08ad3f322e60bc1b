#include "record/linux/snapshot/capture.h"

#include "base/os/clock.h"
#include "record/linux/snapshot/pointer_scan.h"
#include "record/linux/snapshot/thread_roots.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum { STEP_MICROSECONDS = 30, LOOK_EVERY_NS = 200000000, MOST_ROWS_WRITTEN_LATER = 20000000 };

static const uint64_t SETTLE_NS = 500 * NS_PER_MILLISECOND;

static const char UNSETTLED[] =
    "a thread stayed inside the allocator during a snapshot; if it was in realloc, what that block "
    "holds may be shown as leaked";

struct capture {
    const struct capture_request *request;
    struct error *err;
    struct stopped_threads threads;
    struct Dwfl *stacks;
    bool is_taken;
};

// Returns how many threads are inside a hook, and lets them run if `releases`.
static size_t find_unsettled(struct capture *capture, bool releases) {
    CLEANUP(array_cleanup) thread_frames frames = {0};
    size_t count = 0;
    array_each (thread, &capture->threads.all) {
        if (thread->is_settled)
            continue;
        thread_stacks_unwind(capture->stacks, thread, &frames);
        thread->is_settled = !thread_is_in_hook(capture->request->space, thread, &frames);
        count += !thread->is_settled;
        if (!thread->is_settled && releases)
            stopped_thread_release(thread);
    }
    return count;
}

// In the middle of a realloc, a block is not where the trace has it. Only the threads that are in
// a hook go on, so this ends however many there are.
static bool stop_outside_hooks(struct capture *capture) {
    const struct capture_request *request = capture->request;
    for (uint64_t deadline_ns = 0;; usleep(STEP_MICROSECONDS)) {
        if (!stopped_threads_stop(&capture->threads, capture->err) ||
            !request->catch_up(request->context, capture->err))
            return false;
        if (!deadline_ns) {
            capture->stacks = thread_stacks_open(&capture->threads);
            deadline_ns = clock_ns(CLOCK_MONOTONIC) + SETTLE_NS;
        }
        bool has_time = clock_ns(CLOCK_MONOTONIC) < deadline_ns;
        if (!find_unsettled(capture, has_time))
            return true;
        if (!has_time) {
            builder_add_warning(request->space->builder, UNSETTLED);
            return true;
        }
    }
}

static bool scan(struct capture *capture, struct snapshot *snapshot) {
    struct address_space *space = capture->request->space;
    const struct stopped_threads *threads = &capture->threads;
    CLEANUP(process_memory_close) struct process_memory memory = {0};
    CLEANUP(block_index_free) struct block_index index = {0};
    CLEANUP(root_map_free) struct root_map roots = {0};
    if (!process_memory_open(&memory, threads->pid, threads->all.items[0].tid, capture->err))
        return false;
    block_index_build(&index, space->builder, &memory);
    root_map_build(&roots, &memory, space);
    thread_roots_add(&roots, threads, capture->stacks, capture->request->exiting_tid,
                     &snapshot->texts);
    // A kill ends a stopped process too, and what was read after it is zeros.
    return pointer_scan(snapshot, &index, &roots, space, capture->err) &&
           (stopped_thread_is_alive(&threads->all.items[0]) ||
            error_set(capture->err, "the program was killed meanwhile"));
}

static void *run(void *argument) {
    struct capture *capture = argument;
    CLEANUP(snapshot_free) struct snapshot snapshot = {0};
    uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    capture->is_taken = stop_outside_hooks(capture) && scan(capture, &snapshot);
    // Nobody reads the rings during the writing, so a long one would make the program drop events.
    if (snapshot.blocks.count + snapshot.edges.count < MOST_ROWS_WRITTEN_LATER)
        stopped_threads_free(&capture->threads);
    if (capture->is_taken)
        builder_add_snapshot(capture->request->space->builder, &snapshot,
                             clock_ns(CLOCK_MONOTONIC) - started_ns);
    stopped_threads_free(&capture->threads);
    thread_stacks_close(&capture->stacks);
    return NULL;
}

// On a thread of its own, whose end also frees any thread of the program that never stopped.
bool capture_snapshot(const struct capture_request *request, struct error *err) {
    struct capture capture = {request, err, {request->space->pid}};
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, run, &capture)))
        return error_from_errno(err, "cannot start a thread");
    for (;; stopped_threads_reap(request->space->pid)) {
        uint64_t until_ns = clock_ns(CLOCK_REALTIME) + LOOK_EVERY_NS;
        struct timespec until = {(time_t)(until_ns / NS_PER_SECOND),
                                 (long)(until_ns % NS_PER_SECOND)};
        if (pthread_timedjoin_np(thread, NULL, &until) == 0)
            return capture.is_taken;
    }
}
