#include "record/linux/recorder.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "record/linux/children/admission.h"
#include "record/linux/launch/program_check.h"
#include "record/linux/launch/signal_relay.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_STATUS_BASE = 128, LOOK_EVERY_MILLISECONDS = 50 };

static const uint64_t SILENT_WAIT_NS = NS_PER_SECOND;

struct run {
    const struct recorder_request *request;
    char *program_path, *runtime_path;
    struct doorway doorway;
    struct family family;
    struct gatekeeper gatekeeper;
    struct signal_relay relay;
    pid_t program;
    int child_signal_fd;
};

// Returns 0, or the status to exit with.
static int start_program(struct run *run, struct recorder_result *result, struct error *err) {
    const struct recorder_request *request = run->request;
    enum program_verdict verdict = program_check(request->arguments[0], &run->program_path, err);
    if (verdict != PROGRAM_IS_TRACEABLE)
        return verdict == PROGRAM_NOT_FOUND      ? RECORDER_NOT_FOUND
               : verdict == PROGRAM_NOT_RUNNABLE ? RECORDER_CANNOT_RUN
                                                 : RECORDER_FAILED;
    run->runtime_path = launch_find_runtime(err);
    if (!run->runtime_path || !family_open(&run->family, request, result, run->program_path, err))
        return RECORDER_FAILED;
    struct inherited_signals signals;
    signal_relay_block(&signals);
    if (!pool_host_check_limits(err) || !doorway_open(&run->doorway, err))
        return RECORDER_FAILED;
    struct launch launch = {run->program_path, request->arguments, run->runtime_path,
                            run->doorway.address, &signals};
    run->program = run->family.first_pid = launch_program(&launch, err);
    return run->program >= 0 ? 0 : errno == ENOENT ? RECORDER_NOT_FOUND : RECORDER_CANNOT_RUN;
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
        if (fd != run->family.first_file.fd && !(fcntl(fd, F_GETFD) & FD_CLOEXEC))
            dup2(null_fd, fd);
    close_inherited_descriptors();
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

// As PID 1 we inherit orphans, which nobody else would reap. The program stays unreaped.
static void reap_others(struct run *run) {
    for (siginfo_t end = {0};
         waitid(P_ALL, 0, &end, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) == 0 && end.si_pid &&
         end.si_pid != run->program && end.si_code != CLD_TRAPPED;
         end = (siginfo_t){0}) {
        if (end.si_pid == run->relay.witness)
            run->relay.witness = -1;
        waitpid(end.si_pid, NULL, 0);
    }
}

// Returns whether anyone came.
static bool serve(struct run *run, int wait_milliseconds) {
    struct pollfd wakers[] = {{run->child_signal_fd, POLLIN, 0},
                              {run->doorway.fd, POLLIN, 0},
                              {run->family.wake_fd, POLLIN, 0}};
    struct signalfd_siginfo taken;
    poll(wakers, COUNT_OF(wakers), wait_milliseconds);
    if (wakers[0].revents && read(run->child_signal_fd, &taken, sizeof taken) > 0)
        reap_others(run);
    if (wakers[1].revents)
        gatekeeper_answer(&run->gatekeeper);
    return wakers[1].revents != 0;
}

// Ctrl-C ends the traces of the processes that still run, and otherwise the search for names.
static void wait_for_others(struct run *run) {
    struct family *family = &run->family;
    uint64_t ended_ns = clock_ns(CLOCK_MONOTONIC);
    atomic_store(&run->relay.program_ended_ns, ended_ns);
    bool has_told = false;
    for (size_t running;
         family_collect(family, &running) || serve(run, 0) ||
         (!atomic_load(&family->is_stopping) && gatekeeper_expects_more(&run->gatekeeper));
         serve(run, family->images.count ? LOOK_EVERY_MILLISECONDS : 1)) {
        if (atomic_exchange(&run->relay.was_interrupted, false))
            atomic_store(running ? &family->is_stopping : &family->skips_names, true);
        if (running && !has_told && clock_ns(CLOCK_MONOTONIC) - ended_ns > SILENT_WAIT_NS) {
            CLEANUP(memory_cleanup)
            char *text = memory_format(
                "the program has ended, but %zu of its processes still run%s; Ctrl-C stops recording",
                running, running == 1 ? "s" : "");
            run->request->on_waiting(text);
            has_told = true;
        }
    }
}

static siginfo_t record_until_end(struct run *run) {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    run->child_signal_fd = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    siginfo_t end;
    while (!child_has_ended(run->program, &end)) {
        serve(run, run->child_signal_fd >= 0 ? -1 : LOOK_EVERY_MILLISECONDS);
        family_collect(&run->family, &(size_t){0});
    }
    wait_for_others(run);
    fd_cleanup(&run->child_signal_fd);
    return end;
}

static void explain_nothing(const struct run *run, siginfo_t end, struct error *err) {
    if (run->gatekeeper.has_met_first) {
        error_set(err, "no program matched --only, so nothing was recorded");
        error_add_hint(err, "give a program's file name, in which * and ? may stand");
    } else if (end.si_code != CLD_EXITED) {
        error_set(err, "%s was ended by signal %d (%s) as it started, so nothing was recorded",
                  run->program_path, end.si_status, strsignal(end.si_status));
    } else {
        error_set(err, "%s ended without starting the runtime, so nothing was recorded",
                  run->program_path);
        error_add_hint(err,
                       "if it printed an error of its own, mend that; otherwise check that "
                       "it is linked dynamically with glibc 2.28 or later, and may preload %s",
                       run->runtime_path);
    }
}

static int see_through(struct run *run, const struct recorder_result *result) {
    struct error err;
    step_aside(run);
    if (!signal_relay_start(&run->relay, run->program, &err)) {
        family_fail(&run->family, &err);
        atomic_store(&run->family.is_stopping, true);
    }
    siginfo_t end = record_until_end(run);
    if (!run->family.images_begun && !result->has_failed) {
        explain_nothing(run, end, &err);
        family_fail(&run->family, &err);
    }
    signal_relay_stop(&run->relay);
    waitpid(run->program, NULL, 0);
    // A program that was killed before it could start still died of that signal.
    bool was_killed = end.si_code != CLD_EXITED;
    if (result->has_failed && (run->gatekeeper.has_met_first || !was_killed))
        return RECORDER_FAILED;
    return (was_killed ? SIGNAL_STATUS_BASE : 0) + end.si_status;
}

void recorder_launch(const struct recorder_request *request, struct recorder_result *result) {
    struct run run = {request, .doorway = {-1, -1}, .gatekeeper = {&run.family, &run.doorway}};
    struct error err;
    if ((result->status = start_program(&run, result, &err)))
        request->on_failure(&err);
    else
        result->status = see_through(&run, result);
    gatekeeper_free(&run.gatekeeper);
    doorway_close(&run.doorway);
    family_close(&run.family);
    free(run.program_path);
    free(run.runtime_path);
}

void recorder_result_free(struct recorder_result *result) {
    free(result->trace_path);
    array_each (path, &result->other_paths)
        free(*path);
    array_free(&result->other_paths);
}
