// recorder_attach(): records a running process until a signal, a time or its end.
#include "base/os/clock.h"
#include "base/os/file.h"
#include "record/linux/attach/attachment.h"
#include "record/linux/children/process_tree.h"
#include "record/linux/proc_files.h"
#include "record/linux/recorder.h"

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

static void say_that_it_records(const struct recorder_request *request) {
    CLEANUP(memory_cleanup)
    char *text = memory_format("recording process %d; Ctrl-C detaches", (int)request->pid);
    request->on_waiting(text);
}

static void wait_for_end(struct process_tree *tree, int signal_fd) {
    const struct recorder_request *request = tree->run.request;
    uint64_t began_ns = 0;
    while (process_tree_collect(tree)) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (!began_ns && image_stage(tree->images.items[0]) == IMAGE_RECORDING) {
            began_ns = now_ns;
            say_that_it_records(request);
        }
        if (began_ns && request->duration_ns && now_ns - began_ns >= request->duration_ns)
            atomic_store(&tree->run.is_stopping, true);

        struct pollfd wakers[] = {{.fd = signal_fd, .events = POLLIN},
                                  {.fd = tree->run.wake_fd, .events = POLLIN}};
        poll(wakers, COUNT_OF(wakers), LOOK_EVERY_MILLISECONDS);
        struct signalfd_siginfo taken;
        if (read(signal_fd, &taken, sizeof taken) > 0)
            process_tree_interrupt(tree);
    }
}

// The caller frees it.
static char *read_process_name(pid_t pid) {
    char line[WIRE_NAME_BYTES + 1] = "";
    CLEANUP(fd_cleanup) int fd = proc_open(pid, "comm");
    bool is_read = read(fd, line, sizeof line - 1) > 0;
    return memory_format("%.*s", is_read ? (int)strcspn(line, "\n") : 0, line);
}

void recorder_attach(const struct recorder_request *request, struct recorder_result *result) {
    struct error err;
    CLEANUP(memory_cleanup) char *name = read_process_name(request->pid);
    CLEANUP(fd_cleanup) int signal_fd = watch_signals();
    CLEANUP(process_tree_close) struct process_tree tree = {0};
    CLEANUP(attachment_destroy)
    struct attachment *attachment = attachment_create(request->pid, &err);
    if (!attachment || !process_tree_open(&tree, request, result, name, &err)) {
        request->on_failure(&err);
        result->status = RECORDER_FAILED;
        return;
    }
    tree.run.first_pid = request->pid;
    struct connection connection = connection_create(request->pid, name, NULL);
    connection.attachment = attachment;
    process_tree_add(&tree, &connection);
    wait_for_end(&tree, signal_fd);
    process_tree_finish(&tree);
    run_state_check_hooks(&tree.run);
    result->status = result->has_failed ? RECORDER_FAILED : 0;
}
