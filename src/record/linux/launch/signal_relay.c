#include "record/linux/launch/signal_relay.h"

#include "base/os/clock.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const int RELAYED[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                              SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

// A service manager signals a group's processes one by one, so the witness may get it later.
enum { GRACE_MICROSECONDS = 10000, WITNESS_TIMEOUT_MILLISECONDS = 2000, MAX_DESCRIPTOR = 1024 };

enum { SAME_SIGNAL_NS = 200000000 };

static sigset_t relayed_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(RELAYED); i++)
        sigaddset(&signals, RELAYED[i]);
    return signals;
}

void signal_relay_block(struct inherited_signals *inherited) {
    sigset_t signals = relayed_signals();
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, &inherited->mask);
    // If it were ignored, the kernel would discard the program's exit status.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited->on_child);
}

static bool take_pending(int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    return sigtimedwait(&one, NULL, &(struct timespec){0}) == number;
}

// `pkill memtrace` must not reach the witness, or the signal would pass for the group's.
static void disguise_witness(void) {
    static const char name[] = "signal-witness";
    prctl(PR_SET_NAME, name);
    char command[BUFSIZ];
    CLEANUP(fd_cleanup) int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    size_t size = 0;
    for (ssize_t got; fd >= 0 && (got = read(fd, command, sizeof command)) > 0;)
        size += (size_t)got;
    if (size >= sizeof name)
        strncpy(program_invocation_name, name, size); // It pads with NULs.
}

__attribute__((noreturn)) static void be_witness(int fd) {
    disguise_witness();
    for (int other = 0; other < MAX_DESCRIPTOR; other++)
        if (other != fd)
            close(other);
    unsigned char number;
    while (read(fd, &number, 1) == 1) {
        unsigned char answer = take_pending(number) ? number : 0;
        if (!file_write_all(fd, &answer, 1))
            break;
    }
    _exit(0);
}

static bool witness_got(const struct signal_relay *relay, int number) {
    unsigned char message = (unsigned char)number;
    struct pollfd reply = {.fd = relay->witness_fd, .events = POLLIN};
    for (unsigned char late; recv(relay->witness_fd, &late, 1, MSG_DONTWAIT) == 1;)
        continue;
    return file_write_all(relay->witness_fd, &message, 1) &&
           poll(&reply, 1, WITNESS_TIMEOUT_MILLISECONDS) == 1 &&
           read(relay->witness_fd, &message, 1) == 1 && message == number;
}

static void relay_signal(struct signal_relay *relay, int number, pid_t sender) {
    uint64_t ended_ns = atomic_load(&relay->program_ended_ns);
    if (ended_ns) {
        // The group's signal that ended the program can get here after the news of its end.
        bool is_new = clock_ns(CLOCK_MONOTONIC) - ended_ns > SAME_SIGNAL_NS;
        if (is_new && (number == SIGINT || number == SIGQUIT || number == SIGTERM))
            atomic_store(&relay->was_interrupted, true);
        return;
    }
    bool was_for_group = witness_got(relay, number);
    if (!was_for_group) {
        usleep(GRACE_MICROSECONDS);
        was_for_group = witness_got(relay, number);
    }
    // The witness's answer may have covered a second one, which we have yet to take.
    while (was_for_group && take_pending(number))
        witness_got(relay, number);
    // What the program sends to its parent, as a server does to say that it is ready, stops here.
    if (sender != relay->program && (!was_for_group || getpgid(relay->program) != getpgrp()))
        kill(relay->program, number); // It is not reaped before we stop, so the id is still its.
}

static void *run_relay(void *argument) {
    struct signal_relay *relay = argument;
    struct pollfd sources[] = {{.fd = relay->signal_fd, .events = POLLIN},
                               {.fd = relay->stop_fd, .events = POLLIN}};
    while (!sources[1].revents) {
        struct signalfd_siginfo signal;
        if (poll(sources, COUNT_OF(sources), -1) > 0 && sources[0].revents &&
            read(relay->signal_fd, &signal, sizeof signal) == sizeof signal)
            relay_signal(relay, (int)signal.ssi_signo, (pid_t)signal.ssi_pid);
    }
    return NULL;
}

bool signal_relay_start(struct signal_relay *relay, pid_t program, struct error *err) {
    sigset_t signals = relayed_signals();
    int pair[2] = {-1, -1};
    relay->program = program;
    relay->witness = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0 ? fork() : -1;
    if (relay->witness == 0)
        be_witness(pair[1]);
    fd_cleanup(&pair[1]);
    relay->witness_fd = pair[0];
    relay->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    relay->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (relay->witness > 0 && relay->signal_fd >= 0 && relay->stop_fd >= 0) {
        errno = pthread_create(&relay->thread, NULL, run_relay, relay);
        relay->is_running = errno == 0;
    }
    return relay->is_running || error_from_errno(err, "cannot pass signals on to the program");
}

void signal_relay_stop(struct signal_relay *relay) {
    if (relay->is_running) {
        eventfd_write(relay->stop_fd, 1);
        pthread_join(relay->thread, NULL);
    }
    fd_cleanup(&relay->witness_fd);
    fd_cleanup(&relay->signal_fd);
    fd_cleanup(&relay->stop_fd);
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
}
