#include "server/http/http.h"

#include "base/text/text_file.h"
#include "server/http/routes.h"
#include "server/http/upload.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 256, IDLE_SECONDS = 60, HEADER_BYTES = 256 << 10 };

static const char *header(const struct http_request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

static const char *argument(const struct http_request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

// Any other name could be one that a web page has made to point here.
static bool is_own_host(const struct http_server *server, const char *host) {
    struct network_place place = {0};
    struct in6_addr address;
    char machine[NETWORK_HOST_BYTES] = "";
    gethostname(machine, sizeof machine - 1);
    return host && !strchr(host, '@') && network_place_parse(&place, host) && *place.host &&
           (inet_pton(AF_INET, place.host, &address) == 1 ||
            inet_pton(AF_INET6, place.host, &address) == 1 ||
            strcasecmp(place.host, "localhost") == 0 || strcasecmp(place.host, machine) == 0 ||
            strcasecmp(place.host, server->own_name) == 0);
}

static bool is_own_origin(const char *origin, const char *host) {
    static const char scheme[] = "http://";
    return !origin || (strncmp(origin, scheme, strlen(scheme)) == 0 &&
                       strcasecmp(origin + strlen(scheme), host) == 0);
}

static bool has_token(const struct http_server *server, const struct http_request *request) {
    static const char scheme[] = "Bearer ";
    const char *given = header(request, "Authorization");
    return secrets_match(server->token.text, argument(request, "token")) ||
           (given && strncasecmp(given, scheme, strlen(scheme)) == 0 &&
            secrets_match(server->token.text, given + strlen(scheme)));
}

static void trade_ticket(const struct http_server *server, struct http_request *request) {
    CLEANUP(memory_cleanup) char *location = memory_format("/?token=%s", server->token.text);
    struct MHD_Response *response =
        memory_checked(MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
    MHD_add_response_header(response, "Location", location);
    reply(request, MHD_HTTP_SEE_OTHER, "text/plain", response);
}

// Otherwise it has been answered.
static bool authorise(struct http_server *server, struct http_request *request) {
    const char *host = header(request, "Host");
    struct error err;
    if (!is_own_host(server, host) || !is_own_origin(header(request, "Origin"), host)) {
        error_set(&err, "the request's Host or Origin is not this server's");
        error_add_hint(&err, "use its address, localhost, or the name that --http gave");
        reply_with_error(request, MHD_HTTP_FORBIDDEN, &err);
    } else if (has_token(server, request)) {
        return true;
    } else if (secrets_match(server->ticket.text, argument(request, "ticket")) &&
               !atomic_exchange(&server->is_ticket_used, true)) {
        trade_ticket(server, request);
    } else {
        error_set(&err, "the token is missing or wrong");
        error_add_hint(&err, "use the URL that memtrace printed, or send its token as "
                             "`Authorization: Bearer TOKEN`");
        reply_with_error(request, MHD_HTTP_UNAUTHORIZED, &err);
    }
    return false;
}

static void refuse_size(struct http_request *request) {
    struct error err;
    error_set(&err, "the request's body is larger than 1 MiB");
    error_add_hint(&err, "to add a trace, POST it to /api/traces?name=NAME");
    reply_with_error(request, MHD_HTTP_CONTENT_TOO_LARGE, &err);
}

// Called for the headers, for each piece of the body, and at its end.
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_bytes, void **state) {
    (void)version;
    struct http_request *request = *state;
    struct error err;
    if (!request) {
        request = memory_zeroed(1, sizeof *request);
        *state = request;
        *request = (struct http_request){.connection = connection, .method = method, .path = path};
        const char *length = header(request, "Content-Length");
        if (!authorise(server, request))
            return request->is_answered ? MHD_YES : MHD_NO;
        uint64_t body_bytes = length ? strtoull(length, NULL, 10) : 0;
        if (strcmp(method, "POST") == 0 && strcmp(path, "/api/traces") == 0)
            upload_begin(server, request, argument(request, "name"), body_bytes);
        else if (body_bytes > TEXT_FILE_MOST_BYTES)
            refuse_size(request);
        return MHD_YES;
    }
    if (request->upload) {
        if (*piece_bytes)
            upload_add(request->upload, piece, *piece_bytes);
        else
            upload_end(server, request);
        *piece_bytes = 0;
        return MHD_YES;
    }
    if (*piece_bytes) {
        bytes_append(&request->body, piece, *piece_bytes);
        *piece_bytes = 0;
        return request->body.count <= TEXT_FILE_MOST_BYTES ? MHD_YES : MHD_NO;
    }
    if (request->is_answered)
        return MHD_YES;
    if (http_request_read_parameters(request, &err))
        routes_answer(server, request);
    else
        reply_with_error(request, OUTCOME_MALFORMED, &err);
    return request->is_answered ? MHD_YES : MHD_NO;
}

static void on_end(void *server, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode cause) {
    (void)server, (void)connection, (void)cause;
    struct http_request *request = TAKE(*state);
    if (request) {
        upload_destroy(request->upload);
        http_request_free(request);
    }
    free(request);
}

bool http_start(struct http_server *server, const struct listener *listener, struct error *err) {
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL |
            MHD_USE_ITC,
        0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener->fd,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, server, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES, MHD_OPTION_END);
    return server->daemon ||
           error_from_errno(err, "cannot serve HTTP on %s", listener->address.text);
}

void http_stop(struct http_server *server) {
    atomic_store(&server->is_closing, true);
    if (server->daemon)
        MHD_stop_daemon(TAKE(server->daemon));
}
