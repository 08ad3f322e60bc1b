#include "cli/resident.h"

#include "cli/commands.h"
#include "cli/query.h"
#include "cli/text/terminal.h"
#include "server/workers/residents.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { IDLE_MILLISECONDS = 120000, LARGEST_REUSED_BYTES = 32 << 20, MOST_UNUSED_BYTES = 128 << 20 };

bool resident_is_meant(const struct arguments *arguments) {
    int type = 0;
    return arguments->operands.count == 1 &&
           strcmp(*arguments->operands.items, RESIDENT_PATH) == 0 &&
           getsockopt(RESIDENT_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
           type == SOCK_SEQPACKET;
}

// Takes over the streams that come with the words. Returns the words' bytes, or 0 at the end.
static size_t receive(char text[RESIDENT_MOST_BYTES]) {
    int streams[RESIDENT_STREAMS];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof streams)];
    struct msghdr message = {.msg_iov = &(struct iovec){text, RESIDENT_MOST_BYTES},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (poll(&(struct pollfd){RESIDENT_FD, POLLIN, 0}, 1, IDLE_MILLISECONDS) <= 0)
        return 0;
    ssize_t size = recvmsg(RESIDENT_FD, &message, 0);
    const struct cmsghdr *rights = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (!rights || rights->cmsg_len != CMSG_LEN(sizeof streams) || text[size - 1])
        return 0;
    memcpy(streams, CMSG_DATA(rights), sizeof streams);
    for (int fd = 0; fd < RESIDENT_STREAMS; fd++) {
        dup2(streams[fd], fd);
        close(streams[fd]);
    }
    return (size_t)size;
}

static bool answer(char *text, size_t size, struct warmth *warmth, struct error *err) {
    CLEANUP(array_cleanup) ARRAY(char *) words = {0};
    for (char *word = text + strlen(text) + 1; word < text + size; word += strlen(word) + 1)
        array_push(&words, word);
    array_push(&words, NULL);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)) && strcmp(command->name, text) != 0;)
        i++;
    if (!command || !command->answer)
        return error_usage(err, "there is no query called \"%s\"", text);
    CLEANUP(arguments_free) struct arguments arguments = {0};
    return arguments_parse(&arguments, command, words.items, err) &&
           query_run_warm(&arguments, warmth, err) &&
           ((fflush(stdout) == 0 && !ferror(stdout)) ||
            error_from_errno(err, "cannot write the output"));
}

void resident_serve(void) {
#ifdef M_MMAP_THRESHOLD
    // Each query needs about the memory of the last, and fresh pages would double its time.
    mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, MOST_UNUSED_BYTES);
    mallopt(M_ARENA_MAX, 1);
#endif
    static char text[RESIDENT_MOST_BYTES];
    CLEANUP(warmth_free) struct warmth warmth = {0};
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t size; nowhere >= 0 && (size = receive(text));) {
        struct error err;
        char status = EXIT_SUCCESS;
        if (!answer(text, size, &warmth, &err)) {
            terminal_print_error(&err);
            status = err.kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
        }
        fflush(NULL);
        clearerr(stdout);
        send(RESIDENT_FD, &status, 1, MSG_NOSIGNAL);
        for (int fd = 0; fd < RESIDENT_STREAMS; fd++)
            dup2(nowhere, fd);
    }
}
