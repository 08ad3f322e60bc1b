// Starts children in every way. The parent makes a block of 1111 bytes before and one of 2222
// after; children make blocks of 3333 bytes, which are not the parent's.
#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char *child_arguments[] = {NULL, "be_child", NULL};
static void *inherited;
static atomic_bool is_done;

static void *allocate_as_child(void *unused) {
    for (int i = 0; i < 2000; i++)
        free(keep(malloc(3333)));
    return NULL;
}

static void be_child(void) {
    free(inherited);
    allocate_as_child(NULL);
    say("child sees %s", getenv("LD_PRELOAD") || getenv("MEMTRACE_RECORDER") ? "us" : "nothing");
    exit(0);
}

static void wait_for(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void by_fork(void) {
    pid_t child = fork();
    if (child == 0) {
        run_threads(allocate_as_child, 2);
        be_child();
    }
    wait_for(child);
}

// No fork handler runs.
static void by_system_call(void) {
    pid_t child = syscall(SYS_fork);
    if (child == 0)
        be_child();
    wait_for(child);
}

static void by_vfork(void) {
    pid_t child = vfork();
    if (child == 0) {
        execv(child_arguments[0], child_arguments);
        _exit(1);
    }
    wait_for(child);
}

static void by_posix_spawn(void) {
    pid_t child;
    CHECK(posix_spawn(&child, child_arguments[0], NULL, NULL, child_arguments, environ) == 0);
    wait_for(child);
}

static void by_system(void) {
    setenv("CHILD", child_arguments[0], true);
    CHECK(system("\"$CHILD\" be_child") == 0);
}

static void by_popen(void) {
    char line[64];
    setenv("CHILD", child_arguments[0], true);
    FILE *child = popen("test \"$0 $#\" = 'sh 0' && \"$CHILD\" 'be_child'", "r");
    CHECK(child && fgets(line, sizeof line, child) && pclose(child) == 0);
    fputs(line, stdout);
}

static void with_no_environment(void) {
    pid_t child;
    CHECK(posix_spawn(&child, child_arguments[0], NULL, NULL, child_arguments, NULL) == 0);
    wait_for(child);
}

// The parent frees and allocates while the child has yet to need what it inherited.
static void by_fork_and_going_on(void) {
    int go[2];
    void *freed_by_parent = keep(malloc(4444));
    CHECK(pipe(go) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(read(go[0], &(char){0}, 1) == 1);
        be_child();
    }
    free(freed_by_parent);
    for (int i = 0; i < 100000; i++)
        free(keep(malloc(24)));
    CHECK(write(go[1], "", 1) == 1);
    wait_for(child);
}

static void *fork_on_thread(void *unused) {
    by_fork();
    return unused;
}

static void by_fork_on_a_thread(void) {
    run_threads(fork_on_thread, 1);
}

static void as_daemon(void) {
    if (fork() != 0)
        return;
    CHECK(setsid() > 0 && daemon(false, true) == 0);
    say("running");
    wait_for_line();
    int file = open("/dev/null", O_WRONLY);
    for (int fd = file + 1; fd < 64; fd++)
        dup2(file, fd);
    be_child();
}

static void forbid_sockets(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
                  &(struct sock_fprog){COUNT_OF(filter), filter}) == 0);
}

static void in_a_sandbox(void) {
    forbid_sockets();
    by_fork();
    by_posix_spawn();
    by_system();
}

static void in_another_root(void) {
    CHECK(unshare(CLONE_NEWUSER) == 0 && chroot(".") == 0);
    by_fork();
}

static void *allocate_until_done(void *unused) {
    while (!is_done) {
        free(keep(malloc(24)));
        sched_yield();
    }
    return NULL;
}

static void by_fork_among_threads(void) {
    pthread_t thread = start_thread(allocate_until_done, 0);
    for (int i = 0; i < 20; i++)
        by_fork();
    is_done = true;
    pthread_join(thread, NULL);
}

static void after_failed_exec(void) {
    CHECK(execl("/no/such/program", "program", NULL) < 0 && errno == ENOENT);
    CHECK(execvp("no-such-program", child_arguments) < 0 && errno == ENOENT);
    by_fork();
}

// As a daemon does. Whatever the runtime had open is now a file of the program's.
static void after_reusing_descriptors(void) {
    int file = open("own-file", O_CREAT | O_WRONLY, 0600);
    for (int fd = file + 1; fd < 64; fd++)
        dup2(file, fd);
    CHECK(chdir("/") == 0);
    for (int i = 0; i < 20000; i++)
        free(keep(malloc(24)));
    CHECK(lseek(file, 0, SEEK_END) == 0);
    by_fork();
}

static void replace_self(const char *how) {
    char *path = child_arguments[0];
    if (!strcmp(how, "execl"))
        execl(path, path, "be_child", NULL);
    if (!strcmp(how, "execle"))
        execle(path, path, "be_child", NULL, environ);
    if (!strcmp(how, "execlp"))
        execlp(path, path, "be_child", NULL);
    if (!strcmp(how, "execv"))
        execv(path, child_arguments);
    if (!strcmp(how, "execve"))
        execve(path, child_arguments, environ);
    if (!strcmp(how, "execvp"))
        execvp(path, child_arguments);
    if (!strcmp(how, "execvpe"))
        execvpe(path, child_arguments, environ);
    if (!strcmp(how, "fexecve"))
        fexecve(open(path, O_RDONLY), child_arguments, environ);
#if __GLIBC_PREREQ(2, 34)
    if (!strcmp(how, "execveat"))
        execveat(AT_FDCWD, path, child_arguments, environ, 0);
#endif
}

static int run_scenario(int argc, char **argv) {
    SCENARIO(be_child)
    SCENARIO(by_fork)
    SCENARIO(by_system_call)
    SCENARIO(by_vfork)
    SCENARIO(by_posix_spawn)
    SCENARIO(by_system)
    SCENARIO(by_popen)
    SCENARIO(with_no_environment)
    SCENARIO(by_fork_and_going_on)
    SCENARIO(by_fork_on_a_thread)
    SCENARIO(as_daemon)
    SCENARIO(in_a_sandbox)
    SCENARIO(in_another_root)

    SCENARIO(by_fork_among_threads)
    SCENARIO(after_failed_exec)
    SCENARIO(after_reusing_descriptors)
    replace_self(argv[1]);
    return NO_SUCH_SCENARIO;
}

int main(int argc, char **argv) {
    child_arguments[0] = argv[0];
    inherited = keep(malloc(1111));
    int status = run_scenario(argc, argv);
    keep(malloc(2222));
    return status;
}
