#include "cli/commands/recording/record_flags.h"

#include "base/os/clock.h"
#include "wire/system.h"

#include <string.h>

enum { MIN_KEEP_BYTES = 64 << 10 };

static const uint64_t MOST_SAMPLE_BYTES = UINT64_C(4) << 30;

enum { POLICY_WAIT, POLICY_DROP };
enum { CLOCK_CHOICE_AUTO, CLOCK_CHOICE_SHARED };

static bool refuse(const char *message, const char *hint, struct error *err) {
    error_usage(err, "%s", message);
    return error_add_hint(err, "%s", hint);
}

static bool read_processes(const struct request *request, struct recorder_request *plan,
                           struct error *err) {
    const text_array *only = &request->values[OPTION_ONLY];
    bool is_first_only = only->count == 1 && strcmp(*only->items, "first") == 0,
         attaches = request_has(request, OPTION_PID);
    uint64_t pid = 0;
    if (!request_count(request, OPTION_PID, &pid, err) ||
        !request_duration(request, OPTION_DURATION, &plan->duration_ns, err))
        return false;
    bool launches = request->operands.count != 0;
    if (attaches == launches)
        return refuse("record needs either a program or --pid",
                      "usage: memtrace record [FLAG...] [--] PROGRAM [ARGUMENT...]", err);
    if (attaches && (pid == 0 || pid > INT32_MAX))
        return refuse("--pid takes a process id", "`pidof NAME` finds one", err);
    if (attaches && only->count && !is_first_only)
        return refuse("--only PROGRAM needs a program that is recorded from its start",
                      "leave it out, or start it with `memtrace record -- PROGRAM`", err);
    if (request_has(request, OPTION_DURATION) && (!attaches || !plan->duration_ns))
        return refuse("--duration goes with --pid, and is more than 0",
                      "to end a program after a time, run memtrace under `timeout`", err);
    plan->pid = (pid_t)pid;
    plan->programs = is_first_only ? (text_array){0} : *only;
    plan->pool.follows_forks = !is_first_only;
    return true;
}

static bool read_sampling(const struct request *request, struct pool_options *pool,
                          struct error *err) {
    pool->is_paused = request_has(request, OPTION_PAUSED);
    if (!request_size(request, OPTION_SAMPLE, &pool->sample_bytes, err))
        return false;
    if (request_has(request, OPTION_SAMPLE) &&
        (pool->sample_bytes == 0 || pool->sample_bytes > MOST_SAMPLE_BYTES))
        return refuse("--sample takes 1 byte to 4 GiB", "512k suits most programs", err);
    if (request_has(request, OPTION_SNAPSHOT) && (pool->sample_bytes || pool->is_paused))
        return refuse("a snapshot needs every block", "leave out --sample and --paused", err);
    return true;
}

static bool read_occasion(const char *word, struct pool_options *pool, struct error *err) {
    if (strcasecmp(word, "exit") == 0) {
        pool->wants_snapshot_at_exit = true;
    } else if (strcasecmp(word, "peak") == 0) {
        pool->wants_snapshot_at_peak = true;
    } else if (strcasecmp(word, "crash") == 0) {
        pool->wants_snapshot_at_crash = true;
    } else {
        error_usage(err, "--snapshot does not take \"%s\"", word);
        return error_add_hint(err, "give exit, peak or crash, or several with commas between them");
    }
    return true;
}

static bool read_occasions(const struct request *request, struct pool_options *pool,
                           struct error *err) {
    array_each (list, &request->values[OPTION_SNAPSHOT]) {
        CLEANUP(memory_cleanup) char *copy = memory_copy_text(*list);
        for (char *rest = copy; rest;) {
            const char *word = strsep(&rest, ",");
            if (!read_occasion(word + strspn(word, " "), pool, err))
                return false;
        }
    }
    return true;
}

static bool read_hooks(const struct request *request, hook_list *hooks, struct error *err) {
    array_each (path, &request->values[OPTION_HOOK_FILE])
        if (!hook_list_add_file(hooks, *path, err))
            return false;
    array_each (text, &request->values[OPTION_HOOK])
        if (!hook_list_add(hooks, *text, err))
            return false;
    return true;
}

bool record_flags_read(const struct request *request, struct recorder_request *plan,
                       struct error *err) {
    static const char *const policies[] = {[POLICY_WAIT] = "wait", [POLICY_DROP] = "drop", NULL};
    static const char *const clocks[] = {
        [CLOCK_CHOICE_AUTO] = "auto", [CLOCK_CHOICE_SHARED] = "shared", NULL};
    size_t policy = POLICY_WAIT, clock_choice = CLOCK_CHOICE_AUTO;
    struct pool_options *pool = &plan->pool;
    *pool = (struct pool_options){
        .ring_bytes = POOL_DEFAULT_RING_BYTES,
        .max_wait_ns = POOL_DEFAULT_WAIT_SECONDS * NS_PER_SECOND,
        .record_free_stacks = !request_has(request, OPTION_NO_FREE_STACKS),
        .skips_python_objects = request_has(request, OPTION_NO_PYTHON_OBJECTS),
        .keeps_python_frames = request_has(request, OPTION_ALL_FRAMES)};
    if (!request_choice(request, OPTION_WHEN_FULL, policies, &policy, err) ||
        !request_choice(request, OPTION_CLOCK, clocks, &clock_choice, err) ||
        !read_occasions(request, pool, err) ||
        !request_duration(request, OPTION_MAX_WAIT, &pool->max_wait_ns, err) ||
        !request_size(request, OPTION_RING_SIZE, &pool->ring_bytes, err) ||
        !request_size(request, OPTION_KEEP, &plan->recording.keep_bytes, err) ||
        !read_processes(request, plan, err) || !read_sampling(request, pool, err) ||
        !read_hooks(request, &plan->hooks, err))
        return false;
    if (plan->collector && (plan->output_path || request_has(request, OPTION_KEEP))) {
        error_usage(err,
                    "with --connect the collector makes the file, so -o and --keep do not apply");
        return error_add_hint(err, "leave out one or the other");
    }
    if (policy == POLICY_DROP)
        pool->max_wait_ns = 0;
    pool->use_shared_clock = clock_choice == CLOCK_CHOICE_SHARED || !system_counters_agree();
    if (request_has(request, OPTION_KEEP) && plan->recording.keep_bytes < MIN_KEEP_BYTES) {
        error_usage(err, "--keep %s is too small for a trace",
                    request_text(request, OPTION_KEEP, ""));
        return error_add_hint(err, "give at least 64k; a bare number is bytes");
    }
    return true;
}
