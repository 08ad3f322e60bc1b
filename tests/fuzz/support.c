#include "support.h"
#include "cli/arguments.h"
#include "cli/commands.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

void fuzz_fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    abort();
}

struct memory_file memory_file_create(void) {
    struct memory_file file = {memfd_create("fuzz", MFD_CLOEXEC)};
    REQUIRE(file.fd >= 0);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

void memory_file_set(const struct memory_file *file, const uint8_t *data, size_t size) {
    REQUIRE(ftruncate(file->fd, (off_t)size) == 0);
    REQUIRE(pwrite(file->fd, data, size, 0) == (ssize_t)size);
}

void fuzz_set_up(void) {
    // Clearing huge pages for each input's few rows would take most of the time.
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    // On one core queries start no threads, so the same input always takes the same path.
    int core = sched_getcpu();
    REQUIRE(core >= 0);
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET((size_t)core, &cores);
    REQUIRE(sched_setaffinity(0, sizeof cores, &cores) == 0);
}

bool fuzz_ask(const char *question, char *path, char *output_path) {
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(question);
    char *rest = copy, *words[24] = {path};
    const char *name = strsep(&rest, " ");
    for (size_t count = 1; rest; count++) {
        char *word = strsep(&rest, " ");
        words[count] = strcmp(word, "OUT") == 0 ? output_path : word;
    }
    struct error err = {0};
    const struct command *command = command_find(name, &err);
    CLEANUP(request_free) struct request request = {0};
    REQUIRE(command && command->act && arguments_parse(&request, command, words, &err));
    bool is_answered = command->act(&request, &err);
    REQUIRE(is_answered || (*err.message && err.kind != ERROR_USAGE));
    return is_answered;
}
