#include "server/workers/worker.h"

#include "base/os/file.h"
#include "base/os/program.h"
#include "base/os/socket.h"
#include "engine/queries/served.h"
#include "engine/session.h"
#include "inputs/files.h"
#include "inputs/resolve.h"
#include "inputs/setup.h"
#include "replay/replayer.h"
#include "server/workers/protocol.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { IDLE_MILLISECONDS = 120000 };

// What lasts from one request to the next.
struct worker {
    struct handed_files files; // Of the current request.
    struct session session;
    char *trace_name; // That the session was started for, or NULL.
    struct stat trace_version;
};

static int server_socket;

static void send_and_free(struct packet packet) {
    // If the server has gone, the next read says so.
    packet_send(server_socket, &packet);
    packet_free(&packet);
}

static void send_warning(const struct error *warning) {
    send_and_free(packet_of_error(PACKET_WARNING, warning));
}

static void send_progress(struct resolver_progress progress) {
    send_and_free(
        packet_of_progress((struct progress){.done = progress.done, .total = progress.total}));
}

// Made beforehand, since there is no memory to make it with when it is needed.
static byte_array out_of_memory_packet;

static void on_out_of_memory(void) {
    message_send(server_socket, out_of_memory_packet.items, out_of_memory_packet.count, NULL, 0);
    _exit(EXIT_FAILURE);
}

static void prepare_for_out_of_memory(void) {
    struct error error;
    error_set(&error, "memtrace ran out of memory");
    error_add_hint(&error, "free some, or raise `ulimit -v`");
    CLEANUP(packet_free) struct packet packet = packet_of_error(PACKET_ERROR, &error);
    out_of_memory_packet = packet_encode(&packet);
    memory_set_failure_handler(on_out_of_memory);
}

static bool is_same_version(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static void end_session(struct worker *worker) {
    session_free(&worker->session);
    free(TAKE(worker->trace_name));
}

// A session lasts while the requests are about one trace alone, and that has not grown or changed.
static bool renew_session(struct worker *worker, bool is_repeated, struct error *err) {
    const char *name = worker->files.items[0].name;
    struct stat version;
    if (fstat(worker->files.items[0].fd, &version) != 0)
        return error_from_errno(err, "cannot read %s", name);
    if (is_repeated && worker->trace_name && strcmp(worker->trace_name, name) == 0 &&
        is_same_version(&version, &worker->trace_version))
        return true;
    end_session(worker);
    worker->session = session_start(handed_files_opener(&worker->files),
                                    is_repeated ? SESSION_MANY_REQUESTS : SESSION_ONE_REQUEST);
    if (is_repeated) {
        worker->trace_name = memory_copy_text(name);
        worker->trace_version = version;
        // Each query needs about the memory of the last, and fresh pages would double its time.
        program_keep_freed_memory();
    }
    return true;
}

static bool write_answer(const struct answer *answer, int fd, struct error *err) {
    int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *out = own_fd < 0 ? NULL : fdopen(own_fd, "w");
    if (!out) {
        error_from_errno(err, "cannot write the output");
        fd_cleanup(&own_fd);
        return false;
    }
    bool is_written = answer_write_json(answer, out, err);
    bool has_failed = ferror(out);
    has_failed |= fclose(out) != 0;
    if (is_written && has_failed)
        return error_from_errno(err, "cannot write the output");
    return is_written;
}

static bool refuse_request(struct error *err) {
    return error_set(err, "the server sent its worker a malformed request");
}

static bool take_syntax(struct request *request, const struct syntax *syntax, struct error *err) {
    request->syntax = syntax;
    size_t count = request->operands.count;
    if (count < syntax->least_operands || count > syntax->most_operands)
        return refuse_request(err);
    return true;
}

static bool run_query(struct worker *worker, const struct query *query, struct request *request,
                      const struct packet *packet, struct error *err) {
    size_t input_count = query->compares_two_inputs ? 2 : 1;
    if (packet->fd_count != 1 + input_count)
        return refuse_request(err);
    int answer_fd = packet->fds[0];
    worker->files.count = input_count;
    for (size_t i = 0; i < input_count; i++) {
        worker->files.items[i].name = request_operand(request, i);
        worker->files.items[i].fd = packet->fds[1 + i];
    }
    // The saved options are read for each request, since the UI changes them.
    CLEANUP(setup_free) struct setup setup = {0};
    if (!setup_read(&setup, request, SETUP_CAN_DO_WITHOUT, send_warning, err) ||
        !renew_session(worker, served_query_is_repeated(query, request), err))
        return false;
    setup_lend(&setup, request);
    request->replayer = replayer_of_this_system(REPLAY_FOR_SERVER);

    CLEANUP(answer_free) struct answer answer = {0};
    bool is_answered = session_ask(&worker->session, query, request, &answer, err) &&
                       write_answer(&answer, answer_fd, err);
    array_each (warning, &answer.warnings)
        send_warning(warning);
    return is_answered;
}

static bool run_request(struct worker *worker, const struct packet *packet, struct error *err) {
    const char *name;
    CLEANUP(request_free) struct request request = {0};
    if (packet->kind != PACKET_REQUEST || !packet_read_request(packet, &name, &request))
        return refuse_request(err);
    if (strcmp(name, RESOLVE_SYNTAX.name) == 0) {
        struct resolution resolution = {.on_warning = send_warning, .on_progress = send_progress};
        enum resolve_outcome outcome;
        return take_syntax(&request, &RESOLVE_SYNTAX, err) &&
               resolve_file(&request, &resolution, &outcome, err);
    }
    const struct query *query = served_query_find(name, err);
    return query && take_syntax(&request, &query->syntax, err) &&
           run_query(worker, query, &request, packet, err);
}

int worker_main(void) {
    server_socket = child_join_parent();
    prepare_for_out_of_memory();
    CLEANUP(end_session) struct worker worker = {0};
    struct pollfd server = {.fd = server_socket, .events = POLLIN};
    while (poll(&server, 1, IDLE_MILLISECONDS) > 0) {
        CLEANUP(packet_free) struct packet packet = {0};
        if (!packet_receive(server_socket, &packet))
            break;
        struct error err;
        if (run_request(&worker, &packet, &err))
            send_and_free((struct packet){.kind = PACKET_ANSWER});
        else
            send_and_free(packet_of_error(PACKET_ERROR, &err));
    }
    return EXIT_SUCCESS;
}
