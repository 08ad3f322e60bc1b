// Each way for a program to end on purpose, with status 7 and one leak. With -DRAW_CALLS it also
// makes system calls without libc, as Go does.
#include "sites.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

SITE(held)
SITE(lose)

enum { STATUS = 7 };

FRAME static void by_quick_exit(void) {
    quick_exit(STATUS);
}

FRAME static void by_syscall_function(void) {
    syscall(SYS_exit_group, STATUS);
}

FRAME static void by_last_threads_syscall(void) {
    pthread_join(start_thread(keep, 0), NULL);
    // The kernel lists a thread for a moment after it has been joined.
    for (struct stat threads; stat("/proc/self/task", &threads) == 0 && threads.st_nlink > 3;)
        sched_yield();
    syscall(SYS_exit, STATUS);
}

#ifdef RAW_CALLS
FRAME static void by_raw_call(void) {
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(STATUS) : "memory");
    __builtin_unreachable();
}

static sem_t is_holding;

static void *hold(void *unused) {
    void *volatile on_stack = held(100);
    sem_post(&is_holding);
    while (on_stack)
        pause();
    return unused;
}

static void *end_the_process(void *unused) {
    by_raw_call();
    return unused;
}

FRAME static void by_raw_call_among_threads(void) {
    sem_init(&is_holding, 0, 0);
    start_thread(hold, 0);
    sem_wait(&is_holding);
    pthread_join(start_thread(keep, 0), NULL);
    pthread_join(start_thread(end_the_process, 0), NULL);
}

static volatile sig_atomic_t signals_handled;

static void count_signal(int number) {
    (void)number;
    signals_handled++;
}

FRAME static void by_raw_call_after_signals(void) {
    signal(SIGUSR1, count_signal);
    for (int sent = 1; sent <= 100; sent++) {
        raise(SIGUSR1);
        CHECK(signals_handled == sent);
    }
    CHECK(system("exit 3") == 3 << 8);
    CHECK(execl("/no/such/program", "program", NULL) < 0);
    by_raw_call();
}

FRAME static void by_raw_call_in_a_child(void) {
    int status = 0;
    CHECK(fork() == 0 || (wait(&status) > 0 && status == STATUS << 8));
    by_raw_call();
}

FRAME static void by_raw_call_after_a_line(void) {
    say("%d", getpid());
    CHECK(wait_for_line());
    by_raw_call();
}

FRAME static void by_raw_call_after_exec(void) {
    execl("/proc/self/exe", "clean_ends", "by_raw_call", NULL);
}

FRAME static void by_exit(void) {
    exit(STATUS);
}

FRAME static void by_signal(void) {
    raise(SIGTERM);
}
#endif

int main(int argc, char **argv) {
    void *volatile on_stack = held(100);
    lose(11);
    scrub();
    SCENARIO(by_quick_exit)
    SCENARIO(by_syscall_function)
    SCENARIO(by_last_threads_syscall)
#ifdef RAW_CALLS
    SCENARIO(by_raw_call)
    SCENARIO(by_raw_call_among_threads)
    SCENARIO(by_raw_call_after_signals)
    SCENARIO(by_raw_call_in_a_child)
    SCENARIO(by_raw_call_after_a_line)
    SCENARIO(by_raw_call_after_exec)
    SCENARIO(by_exit)
    SCENARIO(by_signal)
#endif
    return on_stack ? NO_SUCH_SCENARIO : 0;
}
