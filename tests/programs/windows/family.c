// Starts copies of itself in several ways, or waits for commands from outside.
#include "../common.h"

#include <windows.h>

static char self[MAX_PATH];

FRAME static void hold(size_t size) {
    keep(malloc(size));
}

static PROCESS_INFORMATION start(const char *program, const char *scenario, DWORD flags) {
    char command[2 * MAX_PATH];
    snprintf(command, sizeof command, "\"%s\" %s", program, scenario);
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION made;
    CHECK(CreateProcessA(NULL, command, NULL, NULL, TRUE, flags, NULL, NULL, &startup, &made));
    return made;
}

static DWORD await(PROCESS_INFORMATION made) {
    DWORD code;
    CHECK(WaitForSingleObject(made.hProcess, INFINITE) == WAIT_OBJECT_0);
    CHECK(GetExitCodeProcess(made.hProcess, &code));
    return code;
}

static void grandchild(void) {
    hold(3000003);
}

static void child(void) {
    hold(4002);
    CHECK(await(start(self, "grandchild", 0)) == 0);
    exit(5);
}

static void parent(void) {
    hold(4001);
    CHECK(await(start(self, "child", 0)) == 5);
}

static void suspended_child(void) {
    PROCESS_INFORMATION made = start(self, "grandchild", CREATE_SUSPENDED);
    CHECK(ResumeThread(made.hThread) == 1);
    CHECK(await(made) == 0);
}

static void *start_one(void *unused) {
    CHECK(await(start(self, "grandchild", 0)) == 0);
    return unused;
}

static void children_at_once(void) {
    run_threads(start_one, 3);
}

static void orphan(void) {
    HANDLE parent = OpenProcess(SYNCHRONIZE, FALSE, atoi(getenv("PARENT")));
    if (parent)
        WaitForSingleObject(parent, INFINITE);
    hold(4004);
}

static void leaves_a_child(void) {
    char pid[16];
    snprintf(pid, sizeof pid, "%lu", GetCurrentProcessId());
    SetEnvironmentVariableA("PARENT", pid);
    start(self, "orphan", 0);
}

static void past_the_hooks(void) {
    char command[2 * MAX_PATH];
    snprintf(command, sizeof command, "\"%s\" grandchild", self);
    HANDLE token;
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION made;
    CHECK(OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &token));
    CHECK(CreateProcessAsUserA(token, NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup,
                               &made));
    CHECK(await(made) == 0);
}

// Holds a block of 5001 bytes after the first line, of 5002 after the second, and so on.
static void steps(void) {
    say("%lu", GetCurrentProcessId());
    for (size_t size = 5001; wait_for_line(); size++) {
        hold(size);
        say("done");
    }
}

static void leaves_a_waiting_child(void) {
    start(self, "steps", 0);
}

static void churn(void) {
    uint64_t state = 1;
    for (int i = 0; i < 200000; i++)
        free(keep(malloc(next_random(&state) % 1000)));
    hold(4005);
}

static void many_blocks(void) {
    for (int i = 0; i < 100000; i++)
        hold(100);
}

int main(int argc, char **argv) {
    GetModuleFileNameA(NULL, self, sizeof self);
    SCENARIO(parent)
    SCENARIO(child)
    SCENARIO(grandchild)
    SCENARIO(suspended_child)
    SCENARIO(children_at_once)
    SCENARIO(orphan)
    SCENARIO(leaves_a_child)
    SCENARIO(past_the_hooks)
    SCENARIO(steps)
    SCENARIO(leaves_a_waiting_child)
    SCENARIO(churn)
    SCENARIO(many_blocks)
    return NO_SUCH_SCENARIO;
}
