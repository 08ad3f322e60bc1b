// Finds the command, runs it, and turns its outcome into an exit status.
#include "base/containers/array.h"
#include "base/os/file.h"
#include "base/os/file_system.h"
#include "base/os/program.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/help/help.h"
#include "cli/text/terminal.h"
#include "server/workers/worker.h"

#include <string.h>
#include <unistd.h>

static int failure_status = EXIT_FAILURE;

static void on_out_of_memory(void) {
    static const char message[] = "error: memtrace ran out of memory\n"
                                  "hint: free some, or raise `ulimit -v`\n";
    file_write_all(STDERR_FILENO, message, sizeof message - 1);
    _exit(failure_status);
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
    if (command && command->takes_command_line)
        failure_status = EXIT_OWN_FAILURE;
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

static int run_and_flush(char **words) {
    int status = run(words);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    struct error err;
    error_from_errno(&err, "cannot write the output");
    return fail(&err);
}

// A double click starts the collector, and dropped files are opened.
static int run_from_desktop(char **words) {
    CLEANUP(array_cleanup) ARRAY(char *) line = {0};
    array_push(&line, words[0] ? "open" : "serve");
    do
        array_push(&line, *words);
    while (*words++);
    int status = run_and_flush(line.items);
    if (status != EXIT_SUCCESS)
        program_hold_window_open();
    return status;
}

int main(int count, char **words) {
    memory_set_failure_handler(on_out_of_memory);
    words = program_start(count, words);
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    bool has_no_command = !words[0] || path_is_absolute(words[0]);
    return has_no_command && program_is_started_from_desktop() ? run_from_desktop(words)
                                                               : run_and_flush(words);
}
