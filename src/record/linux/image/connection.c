#include "base/bytes.h"
#include "base/os/file.h"
#include "record/linux/children/listener.h"
#include "record/linux/image/image.h"

#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 4096 };

static void add_argument(struct arrival *arrival, const char *text) {
    array_push(&arrival->arguments,
               strings_get(&arrival->words, strings_add(&arrival->words, text)));
}

struct arrival arrival_of(pid_t pid, const char *program, char *const *arguments) {
    struct arrival arrival = {pid, -1, .program = memory_copy_text(program)};
    CLEANUP(fd_cleanup) int fd = arguments ? -1 : sample_thread_open(pid, "cmdline");
    CLEANUP(array_cleanup) byte_array line = {0};
    char piece[READ_BYTES];
    for (ssize_t got; line.count < TEXT_MAX_BYTES && (got = read(fd, piece, sizeof piece)) > 0;)
        bytes_append(&line, piece, (size_t)got);
    array_push(&line, 0);
    for (size_t at = 0; at + 1 < line.count; at += strlen((char *)line.items + at) + 1)
        add_argument(&arrival, (char *)line.items + at);
    for (; arguments && *arguments; arguments++)
        add_argument(&arrival, *arguments);
    if (arrival.arguments.count == 0)
        add_argument(&arrival, program);
    array_push(&arrival.arguments, NULL);
    return arrival;
}

void arrival_free(struct arrival *arrival) {
    if (arrival->socket >= 0)
        doorway_reply(&arrival->socket, false, -1);
    free(arrival->program);
    strings_free(&arrival->words);
    array_free(&arrival->arguments);
}
