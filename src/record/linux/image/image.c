#include "record/linux/image/image.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "ingest/records/run_properties.h"
#include "record/linux/children/listener.h"
#include "record/linux/image/attachment_calls.h"
#include "record/linux/image/image_control.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

// Polling more often would keep taking the rings' cache lines from the threads that write them.
enum { SHORTEST_NAP_NS = 500000, LONGEST_NAP_NS = 10000000, RECORDS_WORTH_NO_NAP = 4096 };
enum { RECORDS_OF_A_TRICKLE = 256 };
enum { PROGRESS_EVERY_NS = 100000000, UNDECIDED_NS = 500000000, NAP_PER_IMAGE_NS = 200000 };
enum { STACK_BYTES = 2 << 20 };

static const char *const UNFOLLOWED[POOL_UNFOLLOWED_COUNT] = {
    [POOL_UNFOLLOWED_ATTACHED] = "only a program that memtrace starts is followed into others",
    [POOL_UNFOLLOWED_SANDBOX] =
        "the program has a seccomp filter that may forbid reaching memtrace",
    [POOL_UNFOLLOWED_NO_RUNTIME] =
        ("the program could not read memtrace's runtime, as after a chroot "
         "or a change of user"),
    [POOL_UNFOLLOWED_NO_WAY] = "it could not reach memtrace, as from another network namespace"};

struct image *image_create(struct family *family, uint32_t number, struct arrival *arrival) {
    struct image *image = memory_zeroed(1, sizeof *image);
    image->family = family;
    image->number = number;
    image->arrival = *arrival;
    image->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    image->host.memory_fd = image->control_fds[0] = image->control_fds[1] = -1;
    process_watch_open(&image->watch, arrival->pid);
    if (number == 1) {
        image->file = family->first_file;
        family->first_file = (struct output_file){0};
        image->forwarding = TAKE(family->first_forwarding);
    }
    return image;
}

void image_destroy(struct image *image) {
    if (image->has_thread)
        pthread_join(image->thread, NULL);
    fd_cleanup(&image->wake_fd);
    process_watch_close(&image->watch);
    arrival_free(&image->arrival);
    free(image);
}

void image_wake(const struct image *image) {
    eventfd_write(image->wake_fd, 1);
}

static bool fail(struct image *image, const struct error *err) {
    if (!image->has_failed)
        family_fail(image->family, err);
    image->has_failed = true;
    if (image->host.pool)
        pool_host_give_up(&image->host);
    return false;
}

static void start_clock(struct image *image, bool is_shared) {
    struct pool *shared = is_shared ? image->host.pool : NULL;
    pthread_mutex_lock(&image->family->mutex);
    if (image->claim) {
        image->clock.shared = shared;
    } else {
        image->started_unix_ns = clock_ns(CLOCK_REALTIME);
        stamp_clock_start(&image->clock, shared);
    }
    image->first_reading = image->clock;
    pthread_mutex_unlock(&image->family->mutex);
}

static bool hand_over_pool(struct image *image) {
    struct arrival *arrival = &image->arrival;
    struct pool_options options = image->family->request->pool;
    options.image = image->number;
    options.is_paused &= !arrival->fork_number; // A forked child stays as its parent was.
    struct error err;
    int memory_fd = arrival->attachment ? attachment_make_memory(arrival->attachment, &err) : -1;
    if ((arrival->attachment && memory_fd < 0) ||
        !pool_host_open(&image->host, memory_fd, options, &err))
        return fail(image, &err);
    start_clock(image, options.use_shared_clock);
    // So that it can be reached from its first instruction on.
    if (!arrival->fork_number && !image->family->request->collector)
        image_control_listen(image);
    if (!arrival->attachment)
        return doorway_reply(&arrival->socket, true, image->host.memory_fd);
    return attachment_join(arrival->attachment, image->host.pool, &err) || fail(image, &err);
}

static struct image_ending look_for_ending(struct image *image) {
    // In this order: its successor joins before the process can end.
    struct image_ending ending = process_watch_look(&image->watch, image->host.pool);
    enum successor successor = atomic_load(&image->successor);
    if (successor && (!ending.kind || ending.kind == ENDING_EXEC))
        return (struct image_ending){ENDING_EXEC, successor == SUCCESSOR_RECORDED};
    return !ending.kind && atomic_load(&image->family->is_stopping)
               ? (struct image_ending){ENDING_SHUTDOWN}
               : ending;
}

// With hundreds of processes, short naps would leave no time for work.
static long fit_nap(const struct image *image, long wanted_ns) {
    uint64_t least_ns = atomic_load(&image->family->image_count) * NAP_PER_IMAGE_NS;
    return (long)max_u64(min_u64((uint64_t)wanted_ns, LONGEST_NAP_NS), least_ns);
}

static void nap(struct image *image, long duration_ns) {
    struct pollfd wakers[] = {
        {image->control_fds[0], POLLIN, 0},
        {image->control_fds[1], POLLIN, 0},
        {image->wake_fd, POLLIN, 0},
        {atomic_load(&image->has_ended) ? -1 : image->watch.pid_fd, POLLIN, 0}};
    ppoll(wakers, COUNT_OF(wakers), &(struct timespec){0, duration_ns}, NULL);
    for (size_t i = 0; i < COUNT_OF(image->control_fds); i++)
        if (wakers[i].revents)
            image_control_serve(image, wakers[i].fd);
    if (wakers[2].revents)
        eventfd_read(image->wake_fd, &(eventfd_t){0});
}

// A forked child that only goes on to an exec gets no trace. Meanwhile its records wait in its
// pool.
static bool is_worth_a_trace(struct image *image) {
    const struct pool *pool = image->host.pool;
    uint64_t until_ns = clock_ns(CLOCK_MONOTONIC) + UNDECIDED_NS;
    for (long nap_ns = SHORTEST_NAP_NS / 4; image->arrival.fork_number;
         nap(image, nap_ns = fit_nap(image, 2 * nap_ns))) {
        enum ending ending = look_for_ending(image).kind;
        bool has_used_many_buffers = atomic_load(&pool->buffers_taken[1]) ||
                                     atomic_load(&pool->buffers_taken[0]) >>
                                         min_u64(pool->settings.ring_buffer_limit - 1, 63);
        if (atomic_load(&pool->forks) || atomic_load(&pool->rss.asked) ||
            atomic_load(&pool->snapshots.asked) || has_used_many_buffers)
            return true;
        if (ending)
            return ending != ENDING_EXEC;
        if (clock_ns(CLOCK_MONOTONIC) > until_ns && !atomic_load(&pool->execs_under_way))
            return true;
    }
    return true;
}

static bool start_forwarding(struct image *image, struct error *err) {
    const struct recorder_request *request = image->family->request;
    struct error absence;
    fork_claim_drop(image);
    fork_claims_close(image);
    if (!image->forwarding &&
        !(image->forwarding = forwarding_create(request->collector, &absence, err)))
        return false;
    struct wire_run run = {image->started_unix_ns, (uint64_t)image->arrival.pid, sizeof(void *),
                           .sample_bytes = request->pool.sample_bytes};
    return forwarding_start(image->forwarding, &image->host, &image->clock, run,
                            image->arrival.arguments.items, image_stands_for_run(image), err);
}

static bool start_recording(struct image *image, struct error *err) {
    const struct arrival *arrival = &image->arrival;
    if (!image->file.path &&
        !family_create_file(image->family, arrival->program, arrival->pid, &image->file, err))
        return false;
    CLEANUP(inheritance_destroy) struct inheritance *inheritance = fork_claim_take(image);
    if (inheritance) {
        image->catalog = inheritance->catalog;
        inheritance->catalog = (struct catalog){0};
    } else {
        catalog_init(&image->catalog);
    }
    run_properties_set(&image->catalog, arrival->arguments.items, arrival->pid,
                       image->started_unix_ns);
    struct recording_start start = {
        &image->host,    &image->clock,
        &image->catalog, &image->file,
        arrival->pid,    image->family->request->recording,
        inheritance,     .is_late = !inheritance && (arrival->attachment || arrival->fork_number)};
    image->is_recording = true;
    return recording_start(&image->recording, &start, err);
}

static struct image_ending record_until_end(struct image *image) {
    struct image_ending ending;
    for (long nap_ns = SHORTEST_NAP_NS;
         !(ending = look_for_ending(image)).kind && !image->has_failed;) {
        uint64_t records = 0;
        struct error err;
        if (image->is_recording) {
            image_control_listen(image);
            if (!recording_poll(&image->recording, &records, &err))
                fail(image, &err);
            fork_claims_serve(image);
        }
        // A sample's trickle of records is not worth the wake-ups.
        bool is_busy =
            records > (image->host.pool->settings.sample_bytes ? RECORDS_OF_A_TRICKLE : 0);
        nap_ns = fit_nap(image, is_busy ? SHORTEST_NAP_NS : nap_ns * 3 / 2);
        nap(image, records < RECORDS_WORTH_NO_NAP ? nap_ns : 0);
    }
    image_control_close(image);
    atomic_store(&image->has_ended, true);
    return ending;
}

static void tell_of_unfollowed(struct image *image) {
    uint32_t reasons = atomic_load(&image->host.pool->unfollowed);
    for (unsigned reason = 0; reason < POOL_UNFOLLOWED_COUNT; reason++) {
        if (!(reasons >> reason & 1))
            continue;
        struct error warning;
        error_set(&warning, "a child or an exec was not recorded: %s", UNFOLLOWED[reason]);
        if (image->is_recording)
            builder_add_warning(&image->recording.builder, warning.message);
        // The first trace's own warnings are shown at the end.
        if (!image->is_recording || image->number != 1)
            family_warn(image->family, &warning);
    }
}

static bool wait_for_names(struct image *image) {
    struct recording *recording = &image->recording;
    while (!atomic_load(&image->family->skips_names)) {
        struct resolver_progress progress =
            resolver_exchange(recording->resolver, &recording->builder, PROGRESS_EVERY_NS);
        if (image->number == 1)
            image->family->request->on_progress(progress);
        if (progress.done == progress.total)
            return true;
    }
    return false;
}

static void finish_recording(struct image *image, struct image_ending ending) {
    struct recording *recording = &image->recording;
    struct recorder_result *result = image->family->result;
    struct error err;
    recording_take_rest(recording, ending);
    while (fork_claims_serve(image))
        nap(image, LONGEST_NAP_NS);
    tell_of_unfollowed(image);
    recording_end(recording);
    bool has_names = wait_for_names(image);
    if (!builder_finish(&recording->builder, &err)) {
        fail(image, &err);
        return;
    }
    pthread_mutex_lock(&image->family->mutex);
    result->lacks_names |= !has_names;
    result->keep_bytes = max_u64(result->keep_bytes, recording->builder.files.keep_bytes);
    if (image->number == 1)
        result->trace_path = memory_copy_text(image->file.path);
    else
        array_push(&result->other_paths, memory_copy_text(image->file.path));
    pthread_mutex_unlock(&image->family->mutex);
}

static void finish_forwarding(struct image *image, struct image_ending ending) {
    struct error remark, err;
    tell_of_unfollowed(image);
    if (!forwarding_end(image->forwarding, ending, &remark, &err)) {
        fail(image, &err);
        return;
    }
    if (*remark.message)
        family_warn(image->family, &remark);
    pthread_mutex_lock(&image->family->mutex);
    image->family->result->traces_sent++;
    pthread_mutex_unlock(&image->family->mutex);
}

static void record(struct image *image) {
    bool is_remote = image->family->request->collector != NULL;
    struct error err, warning;
    if (!(is_remote ? start_forwarding : start_recording)(image, &err))
        fail(image, &err);
    atomic_store(&image->has_begun, !image->has_failed);
    struct image_ending ending = record_until_end(image);
    bool goes_on = image->has_failed || ending.kind == ENDING_SHUTDOWN;
    if (goes_on)
        pool_host_give_up(&image->host);
    if (goes_on && image->arrival.attachment &&
        !attachment_leave(image->arrival.attachment, &warning))
        family_warn(image->family, &warning);
    if (!image->has_failed)
        (is_remote ? finish_forwarding : finish_recording)(image, ending);
}

static void finish(struct image *image) {
    if (image->arrival.socket >= 0)
        doorway_reply(&image->arrival.socket, false, -1);
    if (image->arrival.attachment)
        attachment_release(image->arrival.attachment);
    image_control_close(image);
    fork_claim_drop(image);
    fork_claims_close(image);
    if (image->is_recording)
        recording_free(&image->recording);
    forwarding_destroy(image->forwarding);
    pool_host_close(&image->host);
    output_file_cleanup(&image->file);
    catalog_free(&image->catalog);
    int family_fd = image->family->wake_fd;
    atomic_store(&image->has_finished, true);
    eventfd_write(family_fd, 1);
}

static void *run(void *image) {
    if (hand_over_pool(image) && is_worth_a_trace(image))
        record(image);
    finish(image);
    return NULL;
}

void image_start(struct image *image) {
    struct error err;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_create(&image->thread, &attributes, run, image);
    pthread_attr_destroy(&attributes);
    errno = failure;
    image->has_thread = failure == 0;
    if (image->has_thread)
        return;
    error_from_errno(&err, "cannot start a thread to record process %d", (int)image->arrival.pid);
    fail(image, &err);
    finish(image);
}
