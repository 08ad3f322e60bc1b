#include "record/control_client.h"

#include "base/os/file.h"
#include "wire/control.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum control_outcome control_ask(const struct control_question *question, char *reply,
                                 size_t capacity) {
    CLEANUP(fd_cleanup) int fd = control_connect(question->pid);
    if (fd < 0)
        return errno == EACCES ? CONTROL_IS_OTHER_USERS : CONTROL_IS_NOT_RECORDED;
    struct pollfd answer = {.fd = fd, .events = POLLIN};
    if (send(fd, question->request, question->size_bytes, MSG_NOSIGNAL) < 0 ||
        poll(&answer, 1, question->timeout_seconds * 1000) != 1)
        return CONTROL_IS_SILENT;
    ssize_t size_bytes = recv(fd, reply, capacity - 1, 0);
    if (size_bytes <= 0)
        return CONTROL_IS_SILENT;
    reply[size_bytes] = '\0';
    return CONTROL_IS_ANSWERED;
}
