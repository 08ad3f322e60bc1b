// `memtrace mark`, `pause`, `resume` and `snapshot`: requests to a running recording.
#include "wire/control.h"
#include "base/bytes.h"
#include "base/os/file.h"
#include "base/text/units.h"
#include "cli/commands/recording/group.h"
#include "cli/commands/recording/moment_trace.h"
#include "wire/secrets.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { REPLY_TIMEOUT_SECONDS = 30, SNAPSHOT_TIMEOUT_SECONDS = 600 };

static bool cannot_reach(const char *pid, struct error *err) {
    if (errno == EACCES) {
        error_set(err, "the recording of process %s is another user's", pid);
        return error_add_hint(err, "run this as that user, or as root");
    }
    error_set(err, "process %s is not being recorded", pid);
    return error_add_hint(err, "give the id of a program that is recording, or of its `memtrace "
                               "record`, from inside the same container");
}

static bool read_pid(const struct request *request, uint32_t *pid, struct error *err) {
    const char *text = request->operands.items[0];
    uint64_t number = 0;
    bool is_valid = parse_count(text, &number) && number != 0 && number <= INT32_MAX;
    *pid = (uint32_t)number;
    if (is_valid)
        return true;
    error_usage(err, "\"%s\" is not a process id", text);
    return error_add_hint(err, "usage: memtrace %s %s", request->syntax->name,
                          request->syntax->operands);
}

// `fd` is the result of control_connect().
static bool exchange(int fd, const char *pid_text, const char *command, const char *argument,
                     int timeout_seconds, struct error *err) {
    if (fd < 0)
        return cannot_reach(pid_text, err);
    CLEANUP(array_cleanup) byte_array message = {0};
    bytes_append(&message, command, strlen(command) + 1);
    bytes_append(&message, argument, strlen(argument) + 1);
    char reply[sizeof *err] = "", *hint = reply;
    if (send(fd, message.items, message.count, MSG_NOSIGNAL) < 0 ||
        poll(&(struct pollfd){.fd = fd, .events = POLLIN, .revents = 0}, 1,
             timeout_seconds * 1000) != 1 ||
        recv(fd, reply, sizeof reply - 1, 0) <= 0) {
        error_set(err, "the recording of process %s did not answer", pid_text);
        return error_add_hint(err, "it may have ended, or be stopped");
    }
    if (strcmp(reply, CONTROL_DONE) == 0)
        return true;
    error_set(err, "cannot %s process %s: %s", command, pid_text, strsep(&hint, "\n"));
    return error_add_hint(err, "%s", hint ? hint : "");
}

static bool send_control(const struct request *request, const char *command, const char *argument,
                         struct error *err) {
    uint32_t pid;
    if (!read_pid(request, &pid, err))
        return false;
    CLEANUP(fd_cleanup) int fd = control_connect(pid);
    return exchange(fd, request->operands.items[0], command, argument, REPLY_TIMEOUT_SECONDS, err);
}

bool command_mark(const struct request *request, struct error *err) {
    const char *label = request->operands.items[1];
    if (!*label || strlen(label) > WIRE_MAX_TEXT)
        return error_usage(err, "a label has 1 to %d bytes", WIRE_MAX_TEXT);
    CLEANUP(memory_cleanup) char *masked = memory_copy_text(label);
    secrets_mask_urls(masked, strlen(masked));
    return send_control(request, CONTROL_MARK, masked, err);
}

bool command_snapshot(const struct request *request, struct error *err) {
    uint32_t pid;
    if (!read_pid(request, &pid, err))
        return false;
    if (request_has(request, OPTION_OUTPUT))
        return moment_trace_write(request, (pid_t)pid, err);
    CLEANUP(fd_cleanup) int fd = control_connect(pid);
    if (fd < 0 && errno != EACCES)
        return moment_trace_write(request, (pid_t)pid, err);
    return exchange(fd, request->operands.items[0], CONTROL_SNAPSHOT, "", SNAPSHOT_TIMEOUT_SECONDS,
                    err);
}

bool command_pause(const struct request *request, struct error *err) {
    return send_control(request, CONTROL_PAUSE, "", err);
}

bool command_resume(const struct request *request, struct error *err) {
    return send_control(request, CONTROL_RESUME, "", err);
}
