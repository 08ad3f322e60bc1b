// Makes one block of 4321 bytes, then ends at once.
#include "common.h"

#include <signal.h>
#include <sys/resource.h>

static void killed(void) {
    raise(SIGKILL);
}

static void crashed(void) {
    *(volatile int *)keep(NULL) = 1;
}

static void exited_abruptly(void) {
    _exit(7);
}

static void exited(void) {
    exit(7);
}

static void waiting(void) {
    say("ready");
    wait_for_line();
}

int main(int argc, char **argv) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    keep(malloc(4321));
    SCENARIO(killed)
    SCENARIO(crashed)
    SCENARIO(abort)
    SCENARIO(exited_abruptly)
    SCENARIO(exited)
    SCENARIO(waiting)
    return 0;
}
