// recorder_attach(): records a running process until a signal, a time or its end.
#include "base/os/clock.h"
#include "base/os/file.h"
#include "record/linux/attach/attachment.h"
#include "record/linux/image/image.h"
#include "record/linux/launch/launch.h"

#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { LOOK_EVERY_MILLISECONDS = 10 };

// Before any thread starts. Ctrl-Z in the middle of a call would leave a thread of the program
// stopped.
static int watch_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaddset(&signals, endings[i]);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    const int ignored[] = {SIGPIPE, SIGXFSZ, SIGTSTP};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        sigaddset(&signals, ignored[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return fd;
}

static void wait_for_end(struct family *family, int signal_fd) {
    const struct recorder_request *request = family->request;
    uint64_t began_ns = 0;
    for (size_t running; family_collect(family, &running);) {
        struct pollfd wakers[] = {{signal_fd, POLLIN, 0}, {family->wake_fd, POLLIN, 0}};
        struct signalfd_siginfo taken;
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (!began_ns && atomic_load(&family->images.items[0]->has_begun)) {
            began_ns = now_ns;
            CLEANUP(memory_cleanup)
            char *text = memory_format("recording process %d; Ctrl-C detaches", (int)request->pid);
            request->on_waiting(text);
        }
        if (began_ns && request->duration_ns && now_ns - began_ns >= request->duration_ns)
            atomic_store(&family->is_stopping, true);
        poll(wakers, COUNT_OF(wakers), LOOK_EVERY_MILLISECONDS);
        if (wakers[0].revents && read(signal_fd, &taken, sizeof taken) > 0)
            atomic_store(running ? &family->is_stopping : &family->skips_names, true);
    }
}

void recorder_attach(const struct recorder_request *request, struct recorder_result *result) {
    struct error err;
    char name[WIRE_NAME_BYTES + 1];
    proc_read_text(request->pid, request->pid, "comm", name, sizeof name);
    name[strcspn(name, "\n")] = '\0';
    CLEANUP(fd_cleanup) int signal_fd = watch_signals();
    CLEANUP(family_close) struct family family = {0};
    CLEANUP(memory_cleanup) char *library = NULL;
    result->status = RECORDER_FAILED;
    if ((!attachment_check(request->pid, &err) &&
         !error_add_context(&err, "cannot attach to process %d", (int)request->pid)) ||
        !(library = launch_find_library(&err)) ||
        !family_open(&family, request, result, name, &err)) {
        request->on_failure(&err);
        return;
    }
    struct attachment attachment = {{request->pid}, library};
    struct arrival arrival = arrival_of(family.first_pid = request->pid, name, NULL);
    arrival.attachment = &attachment;
    family_add(&family, &arrival);
    wait_for_end(&family, signal_fd);
    result->status = result->has_failed ? RECORDER_FAILED : 0;
}
