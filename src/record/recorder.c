#include "record/recorder.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/forwarding.h"
#include "record/program_check.h"
#include "record/run_properties.h"
#include "record/signal_relay.h"
#include "wire/control.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

// Polling more often would keep taking the rings' cache lines from the threads that write them.
enum { SHORTEST_NAP_NS = 500000, LONGEST_NAP_NS = 10000000, RECORDS_WORTH_NO_NAP = 4096 };
enum { SIGNAL_STATUS_BASE = 128, PROGRESS_EVERY_NS = 100000000 };

struct run {
    const struct recorder_request *request;
    char *program_path, *runtime_path;
    struct output_file file;
    struct pool_host host;
    struct stamp_clock clock;
    struct catalog catalog;
    struct signal_relay relay;
    struct recording recording;
    struct forwarding *forwarding; // In place of the file and the recording.
    uint64_t started_unix_ns;
    pid_t program;
    int child_signal_fd;
    int control_fds[2]; // Named after the program and after the recorder; -1 if that name is taken.
    char reply[sizeof(struct error)];

    bool is_connected, has_failed;
};

static void fail(struct run *run, const struct error *err) {
    if (!run->has_failed)
        run->request->on_failure(err);
    run->has_failed = true;
    if (run->host.pool)
        pool_host_give_up(&run->host);
}

static bool open_output(struct run *run, struct error *err) {
    const struct recorder_request *request = run->request;
    CLEANUP(fd_cleanup) int program_fd = open(run->program_path, O_PATH | O_CLOEXEC);
    if (request->output_path && !output_file_check_differs(request->output_path, program_fd, err))
        return false;
    bool is_open =
        request->output_path
            ? output_file_open(&run->file, request->output_path, err)
            : output_file_create_unique(&run->file, path_base_name(run->program_path), err);
    if (is_open && request->recording.keep_bytes && !run->file.is_regular) {
        error_set(err, "--keep replaces its file again and again, and %s is not a regular file",
                  run->file.path);
        return error_add_hint(err, "name an ordinary file with -o");
    }
    return is_open;
}

static bool open_link(struct run *run, struct error *err) {
    struct error absence;
    run->forwarding = forwarding_create(run->request->collector, &absence, err);
    if (run->forwarding && *absence.message)
        run->request->on_warning(&absence);
    return run->forwarding != NULL;
}

// Returns 0, or the status to exit with.
static int start_program(struct run *run, struct error *err) {
    const struct recorder_request *request = run->request;
    enum program_verdict verdict = program_check(request->arguments[0], &run->program_path, err);
    if (verdict != PROGRAM_IS_TRACEABLE)
        return verdict == PROGRAM_NOT_FOUND      ? RECORDER_NOT_FOUND
               : verdict == PROGRAM_NOT_RUNNABLE ? RECORDER_CANNOT_RUN
                                                 : RECORDER_FAILED;
    struct pool_options pool = request->pool;
    pool.use_shared_clock |= !stamp_clock_counters_agree();
    pool.takes_snapshots = !request->collector;
    run->runtime_path = launch_find_runtime(err);
    if (!run->runtime_path || !(request->collector ? open_link : open_output)(run, err))
        return RECORDER_FAILED;
    struct inherited_signals signals;
    signal_relay_block(&signals);
    if (!pool_host_open(&run->host, pool, err))
        return RECORDER_FAILED;

    run->started_unix_ns = clock_ns(CLOCK_REALTIME);
    stamp_clock_start(&run->clock, pool.use_shared_clock ? run->host.pool : NULL);
    struct launch launch = {run->program_path, request->arguments, run->runtime_path,
                            run->host.address, &signals};
    run->program = launch_program(&launch, err);
    if (run->program < 0)
        return errno == ENOENT ? RECORDER_NOT_FOUND : RECORDER_CANNOT_RUN;
    run_properties_set(&run->catalog, request->arguments, run->program, run->started_unix_ns);
    return 0;
}

// All that the recorder opens itself is closed on exec; the rest was meant for the program.
static void close_inherited_descriptors(void) {
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && !(fcntl(fd, F_GETFD) & FD_CLOEXEC))
            close(fd);
    }
    closedir(listing);
}

// Pipes must see their other end close when the program closes it. The recorder also holds a
// descriptor for each module.
static void step_aside(const struct run *run) {
    CLEANUP(fd_cleanup) int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO && null_fd > STDERR_FILENO; fd++)
        if (fd != run->file.fd && !(fcntl(fd, F_GETFD) & FD_CLOEXEC))
            dup2(null_fd, fd);
    close_inherited_descriptors();
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

// Leaves the program unreaped. As PID 1 we also inherit orphans, which nobody else would reap.
static bool program_has_ended(struct run *run, siginfo_t *end) {
    for (;;) {
        *end = (siginfo_t){0};
        if (waitid(P_ALL, 0, end, WEXITED | WNOHANG | WNOWAIT) != 0 || end->si_pid == 0)
            return false;
        if (end->si_pid == run->program)
            return true;
        if (end->si_pid == run->relay.witness)
            run->relay.witness = -1;
        waitpid(end->si_pid, NULL, 0);
    }
}

static const char *add_mark(void *context, const char *label) {
    struct run *run = context;
    return !run->has_failed && recording_mark(&run->recording, label) ? CONTROL_DONE
                                                                      : CONTROL_HAS_STOPPED;
}

static const char *add_snapshot(void *context) {
    struct run *run = context;
    struct error err;
    if (run->has_failed)
        return CONTROL_HAS_STOPPED;
    if (recording_snapshot(&run->recording, &err))
        return CONTROL_DONE;
    snprintf(run->reply, sizeof run->reply, "%s\n%s", err.message, err.hint);
    return run->reply;
}

static bool start_reading(struct run *run, struct error *err) {
    const struct recorder_request *request = run->request;
    if (run->forwarding)
        return forwarding_start(
            run->forwarding, &run->host, &run->clock,
            (struct wire_run){run->started_unix_ns, (uint64_t)run->program, sizeof(void *)},
            request->arguments, err);
    return recording_start(&run->recording, &run->host, &run->clock, &run->catalog, &run->file,
                           run->program, request->recording, err);
}

static void nap(struct run *run, long duration_ns) {
    struct pollfd wakers[] = {{run->child_signal_fd, POLLIN, 0},
                              {run->host.listening_fd, POLLIN, 0},
                              {run->control_fds[0], POLLIN, 0},
                              {run->control_fds[1], POLLIN, 0}};
    ppoll(wakers, run->is_connected ? COUNT_OF(wakers) : 2, &(struct timespec){0, duration_ns},
          NULL);
    for (size_t i = 2; i < COUNT_OF(wakers); i++)
        if (wakers[i].revents)
            control_serve(wakers[i].fd, &(struct control_handlers){run, add_mark, add_snapshot});
    struct signalfd_siginfo taken;
    if (wakers[0].revents && read(run->child_signal_fd, &taken, sizeof taken) < 0)
        return;
    if (!wakers[1].revents || !pool_host_accept(&run->host, run->program))
        return;
    struct error err;
    run->is_connected = true;
    if (!start_reading(run, &err))
        fail(run, &err);
}

static siginfo_t record_until_end(struct run *run) {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    run->child_signal_fd = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    run->control_fds[0] = run->forwarding ? -1 : control_listen((uint32_t)run->program);
    run->control_fds[1] = run->forwarding ? -1 : control_listen((uint32_t)getpid());
    siginfo_t end;
    for (long nap_ns = SHORTEST_NAP_NS; !program_has_ended(run, &end);) {
        uint64_t records = 0;
        struct error err;
        if (run->is_connected && !run->has_failed && !run->forwarding &&
            !recording_poll(&run->recording, &records, &err))
            fail(run, &err);
        nap_ns = records || !run->is_connected
                     ? SHORTEST_NAP_NS
                     : (long)min_u64((uint64_t)nap_ns * 5 / 4, LONGEST_NAP_NS);
        nap(run, records < RECORDS_WORTH_NO_NAP ? nap_ns : 0);
    }
    atomic_store(&run->relay.program_ended_ns, clock_ns(CLOCK_MONOTONIC));
    fd_cleanup(&run->child_signal_fd);
    fd_cleanup(&run->control_fds[0]);
    fd_cleanup(&run->control_fds[1]);
    return end;
}

static bool wait_for_names(struct run *run) {
    struct recording *recording = &run->recording;
    while (!atomic_load(&run->relay.was_interrupted)) {
        struct resolver_progress progress =
            resolver_exchange(recording->resolver, &recording->builder, PROGRESS_EVERY_NS);
        run->request->on_progress(progress);
        if (progress.done == progress.total)
            return true;
    }
    return false;
}

// Covers the children that no fork handler sees. The kernel adds up the page faults of those that
// a process has waited for, and shows the sum until the process itself is reaped.
static bool has_waited_for_children(pid_t program) {
    enum { FIELDS_TO_PARENT = 2, FIELDS_TO_CHILD_FAULTS = 9 };
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/%d/stat", (int)program);
    CLEANUP(fd_cleanup) int fd = open(path, O_RDONLY | O_CLOEXEC);
    char line[1024] = {0};
    const char *field = fd >= 0 && read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    for (int i = 1; field && (field = strchr(field + 1, ' ')); i++) {
        long value = strtol(field, NULL, 10);
        if (i == FIELDS_TO_PARENT && value != getpid())
            return false; // This /proc is another namespace's.
        if (i == FIELDS_TO_CHILD_FAULTS)
            return value > 0;
    }
    return false;
}

static void finish_trace(struct run *run, siginfo_t end, struct recorder_result *result) {
    struct error err;
    if (!run->is_connected && end.si_code != CLD_EXITED) {
        error_set(&err, "%s was ended by signal %d (%s) as it started, so nothing was recorded",
                  run->program_path, end.si_status, strsignal(end.si_status));
        fail(run, &err);
    } else if (!run->is_connected) {
        error_set(&err, "%s ended without starting the runtime, so nothing was recorded",
                  run->program_path);
        error_add_hint(&err,
                       "if it printed an error of its own, mend that; otherwise check that "
                       "it is linked dynamically with glibc 2.28 or later, and may preload %s",
                       run->runtime_path);
        fail(run, &err);
    }
    if (run->has_failed)
        return;
    bool has_exited = end.si_code == CLD_EXITED;
    int exit_code = has_exited ? end.si_status : 0, signal_number = has_exited ? 0 : end.si_status;
    result->had_children =
        atomic_load(&run->host.pool->has_forked) || has_waited_for_children(run->program);
    if (run->forwarding) {
        struct error remark;
        if (!(result->was_sent =
                  forwarding_end(run->forwarding, exit_code, signal_number, &remark, &err)))
            fail(run, &err);
        else if (*remark.message)
            run->request->on_warning(&remark);
        return;
    }
    recording_end(&run->recording, exit_code, signal_number);
    result->lacks_names = !wait_for_names(run);
    result->keep_bytes = run->recording.builder.files.keep_bytes;
    if (builder_finish(&run->recording.builder, &err))
        result->trace_path = memory_copy_text(run->file.path);
    else
        fail(run, &err);
}

static void see_through(struct run *run, struct recorder_result *result) {
    struct error err;
    step_aside(run);
    if (!signal_relay_start(&run->relay, run->program, &err))
        fail(run, &err);
    siginfo_t end = record_until_end(run);
    finish_trace(run, end, result);
    signal_relay_stop(&run->relay);
    waitpid(run->program, NULL, 0);
    if (run->is_connected && !run->forwarding)
        recording_free(&run->recording);
    // A program that was killed before it could start still died of that signal.
    bool was_killed = end.si_code != CLD_EXITED;
    if (run->has_failed && (run->is_connected || !was_killed))
        result->status = RECORDER_FAILED;
    else
        result->status = (was_killed ? SIGNAL_STATUS_BASE : 0) + end.si_status;
}

struct recorder_result recorder_run(const struct recorder_request *request) {
    CLEANUP(memory_cleanup) struct run *run = memory_zeroed(1, sizeof *run);
    run->request = request;
    run->host.memory_fd = run->host.listening_fd = -1;
    catalog_init(&run->catalog);

    struct error err;
    struct recorder_result result = {.status = start_program(run, &err)};
    if (result.status)
        fail(run, &err);
    else
        see_through(run, &result);

    forwarding_destroy(run->forwarding);
    pool_host_close(&run->host);
    output_file_cleanup(&run->file);
    catalog_free(&run->catalog);
    free(run->program_path);
    free(run->runtime_path);
    return result;
}
