// Finds the command, runs it, and turns its outcome into an exit status.
#include "base/os/file.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/commands/recording/group.h"
#include "cli/help/help.h"
#include "cli/text/terminal.h"
#include "record/linux/recorder.h"
#include "server/workers/worker.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int failure_status = EXIT_FAILURE;

static void on_out_of_memory(void) {
    static const char message[] = "error: memtrace ran out of memory\n"
                                  "hint: free some, or raise `ulimit -v`\n";
    file_write_all(STDERR_FILENO, message, sizeof message - 1);
    _exit(failure_status);
}

// Otherwise a trace could be opened as stderr, and get our messages written into it. These close on
// exec, so that a recorded program finds them closed too.
static void occupy_closed_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
}

static int fail(const struct error *err) {
    terminal_print_error(err);
    return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}

static int run(char **words) {
    if (!words[0]) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(words[0], WORKER_FLAG) == 0)
        return worker_main();
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        puts("memtrace " MEMTRACE_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help = strcmp(words[0], "help") == 0 || strcmp(words[0], "--help") == 0 ||
                      strcmp(words[0], "-h") == 0;
    if (wants_help)
        words++;
    if (!words[0]) {
        help_print_overview(stdout);
        return EXIT_SUCCESS;
    }
    struct error err;
    const struct command *command = command_find(words[0], &err);
    if (command && command->run == command_record)
        failure_status = RECORDER_FAILED;
    CLEANUP(request_free) struct request request = {0};
    if (!command || (!wants_help && !arguments_parse(&request, command, words + 1, &err)))
        return fail(&err);
    if (wants_help || request_has(&request, OPTION_HELP)) {
        help_print_command(command);
        return EXIT_SUCCESS;
    }
    if (command->run)
        return command->run(&request);
    return command->act(&request, &err) ? EXIT_SUCCESS : fail(&err);
}

int main(int count, char **words) {
    memory_set_failure_handler(on_out_of_memory);
    occupy_closed_standard_streams();
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    int status = run(count > 0 ? words + 1 : words);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    struct error err;
    error_from_errno(&err, "cannot write the output");
    return fail(&err);
}
