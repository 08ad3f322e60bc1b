#include "server/http/listing.h"

#include "base/os/socket.h"

#include <microhttpd.h>
#include <string.h>

enum { LOOK_EVERY_MILLISECONDS = 250, LOOKS_PER_HEARTBEAT = 40, EVENT_BUFFER_BYTES = 16 << 10 };

static void write_summary(void *json, const char *name, const struct summary *summary) {
    summary_write(json, name, summary);
}

static void write_list(struct http_server *server, struct json_writer *json) {
    json_begin_object(json, NULL);
    if (library_directory(server->library))
        json_string(json, "directory", library_directory(server->library));
    if (server->collector_address)
        json_string(json, "collector", server->collector_address);
    json_begin_array(json, "traces");
    library_each(server->library, NULL, write_summary, json);
    json_end_array(json);
    json_end_object(json);
}

void listing_reply_with_json(struct http_server *server, struct http_request *request) {
    struct reply_body body;
    reply_body_begin(&body);
    write_list(server, &body.json);
    reply_with_body(request, OUTCOME_DONE, JSON_TYPE, &body);
}

void listing_reply_with_one(struct http_server *server, struct http_request *request,
                            const char *name) {
    struct reply_body body;
    reply_body_begin(&body);
    if (library_each(server->library, name, write_summary, &body.json)) {
        reply_with_body(request, OUTCOME_DONE, JSON_TYPE, &body);
        return;
    }
    free(reply_body_end(&body));
    struct error err;
    error_set(&err, "there is no trace called \"%s\"", name);
    error_add_hint(&err, "/api/traces lists them");
    reply_with_error(request, OUTCOME_NOT_FOUND, &err);
}

struct event_stream {
    struct http_server *server;
    int socket;
    char *last_event;
    const char *unsent;
};

static bool look_for_change(struct event_stream *stream) {
    struct reply_body body;
    reply_body_begin(&body);
    fputs("event: traces\ndata: ", body.json.out);
    write_list(stream->server, &body.json);
    fputs("\n\n", body.json.out);
    CLEANUP(memory_cleanup) char *event = reply_body_end(&body);
    if (stream->last_event && strcmp(event, stream->last_event) == 0)
        return false;
    free(stream->last_event);
    stream->unsent = stream->last_event = TAKE(event);
    return true;
}

static ssize_t next_bytes(void *context, uint64_t position, char *out, size_t capacity) {
    struct event_stream *stream = context;
    for (int looks = 0; !*stream->unsent; looks++) {
        if (atomic_load(&stream->server->is_closing) ||
            poll(&(struct pollfd){.fd = stream->socket, .events = POLLRDHUP, .revents = 0}, 1,
                 position ? LOOK_EVERY_MILLISECONDS : 0) > 0)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (!look_for_change(stream) && looks == LOOKS_PER_HEARTBEAT)
            stream->unsent = ":\n\n";
    }
    size_t size = strnlen(stream->unsent, capacity);
    memcpy(out, stream->unsent, size);
    stream->unsent += size;
    return (ssize_t)size;
}

static void end_stream(void *context) {
    free(((struct event_stream *)context)->last_event);
    free(context);
}

void listing_reply_with_events(struct http_server *server, struct http_request *request) {
    struct event_stream *stream = memory_zeroed(1, sizeof *stream);
    *stream = (struct event_stream){
        .server = server, .socket = http_request_socket(request), .last_event = NULL, .unsent = ""};
    reply(request, OUTCOME_DONE, "text/event-stream",
          MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, EVENT_BUFFER_BYTES, next_bytes,
                                            stream, end_stream));
}
