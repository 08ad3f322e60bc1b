#include "runtime/linux/preload/environment.h"

#include "wire/pool.h"

#include <string.h>
#include <unistd.h>

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static const char RECORDER_PREFIX[] = POOL_ENVIRONMENT_NAME "=";
static const char PRELOAD_PREFIX[] = "LD_PRELOAD=";

// Not getenv(): shells define their own, which does not work before their main().
static char **find(const char *prefix) {
    char **entry = environ;
    if (!entry) {
        // The kernel leaves argc, argv and the environment at the top of the stack.
        char **initial = __libc_stack_end;
        entry = initial + 1 + (uintptr_t)initial[0] + 1;
    }
    while (*entry && strncmp(*entry, prefix, strlen(prefix)) != 0)
        entry++;
    return *entry ? entry : NULL;
}

static void remove_entry(char **entry) {
    for (; *entry; entry++)
        entry[0] = entry[1];
}

const char *environment_recorder(void) {
    char **entry = find(RECORDER_PREFIX);
    return entry ? *entry + strlen(RECORDER_PREFIX) : NULL;
}

void environment_restore(void) {
    char **recorder = find(RECORDER_PREFIX);
    if (!recorder)
        return;
    remove_entry(recorder);

    // The recorder put the runtime first, and a colon after it if the variable was already set.
    char **preload = find(PRELOAD_PREFIX);
    if (!preload)
        return;
    char *colon = strchr(*preload, ':');
    if (colon)
        memmove(*preload + strlen(PRELOAD_PREFIX), colon + 1, strlen(colon + 1) + 1);
    else
        remove_entry(preload);
}
