// `memtrace serve` and `open`.
#include "base/os/file.h"
#include "base/os/program.h"
#include "base/os/socket.h"
#include "cli/commands/server/group.h"
#include "cli/text/terminal.h"
#include "ingest/port/device.h"
#include "inputs/setup.h"
#include "server/collector/collector.h"
#include "server/http/http.h"
#include "settings/places.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_HTTP_PORT = 9812, DEFAULT_MOST_CLIENTS = 256 };

static const uint64_t DEFAULT_QUOTA_BYTES = UINT64_C(256) << 30;

struct serving {
    const struct request *request;
    struct setup setup;
    struct network_place http_place;
    struct http_server http;
    int stop_fd;
};

static void serving_free(struct serving *serving) {
    http_stop(&serving->http);
    library_destroy(serving->http.library);
    setup_free(&serving->setup);
    fd_cleanup(&serving->stop_fd);
}

static const char *flag_or_setting(const struct serving *serving, enum option option,
                                   enum setting setting) {
    return request_text(serving->request, option,
                        settings_value(&serving->setup.settings, setting)->text);
}

static struct library *open_directory(const struct serving *serving, struct error *err) {
    const char *given = flag_or_setting(serving, OPTION_DIR, SETTING_TRACE_DIRECTORY);
    CLEANUP(memory_cleanup) char *path = *given ? places_expand(given) : places_trace_directory();
    struct library *library = library_of_directory(path, err);
    if (library) {
        fputs("memtrace: traces are in ", stderr);
        terminal_put_text(stderr, library_directory(library), 0);
        fputc('\n', stderr);
    }
    return library;
}

// Before any thread starts.
static void take_over_process(struct serving *serving) {
    serving->stop_fd = program_catch_stop(false);
    program_prepare_to_serve();
}

static void open_browser(const struct serving *serving, const struct listener *listener) {
    if (request_has(serving->request, OPTION_NO_BROWSER) || !isatty(STDOUT_FILENO))
        return;
    CLEANUP(memory_cleanup)
    char *url = memory_format("http://%s/?ticket=%s", listener->local_address.text,
                              serving->http.ticket.text);
    program_open_browser(url);
}

static void warn(const char *message, const char *hint, const struct listener *listener) {
    struct error warning;
    error_set(&warning, "%s is open to other machines, and %s", listener->address.text, message);
    error_add_hint(&warning, "%s", hint);
    terminal_print_warning(&warning);
}

// With no place given, `usual_port` is taken if it is free, and otherwise any.
static bool start_http(struct serving *serving, const char *given, uint16_t usual_port,
                       struct error *err) {
    struct network_place *place = &serving->http_place;
    struct listener listener;
    *place = (struct network_place){.host = "127.0.0.1", .port = usual_port};
    if (!listener_read_place(given, "--http", place, err))
        return false;
    if (!listener_open(&listener, place, "--http", err)) {
        place->port = 0;
        if (*given || errno != EADDRINUSE || !listener_open(&listener, place, "--http", err))
            return false;
    }
    struct http_server *http = &serving->http;
    http->symbol_flags = &serving->setup.flags;
    http->own_name = place->host;
    http->own_flags = serving->request;
    if (!secret_make(&http->ticket, err) || !http_start(http, &listener, err))
        return false;
    if (!listener.is_loopback)
        warn("HTTP is not encrypted", "on a network that you do not trust, use an SSH tunnel",
             &listener);
    printf("http://%s/?token=%s\n", listener.local_address.text, http->token.text);
    fflush(stdout);
    open_browser(serving, &listener);
    return true;
}

bool command_open(const struct request *request, struct error *err) {
    CLEANUP(serving_free) struct serving serving = {.request = request, .stop_fd = -1};
    if (!setup_read(&serving.setup, request, SETUP_NEEDS_OPTIONS, terminal_print_warning, err))
        return false;
    const text_array *paths = &request->operands;
    struct stat status;
    bool is_directory =
        paths->count == 1 && stat(*paths->items, &status) == 0 && S_ISDIR(status.st_mode);
    if (paths->count == 0)
        serving.http.library = open_directory(&serving, err);
    else if (is_directory)
        serving.http.library = library_of_directory(*paths->items, err);
    else
        serving.http.library = library_of_files(paths, serving.setup.symbols.places, err);
    take_over_process(&serving);
    if (!serving.http.library || !secret_make(&serving.http.token, err) ||
        !start_http(&serving, request_text(request, OPTION_HTTP, ""), 0, err))
        return false;
    while (poll(&(struct pollfd){.fd = serving.stop_fd, .events = POLLIN, .revents = 0}, 1, -1) < 0)
        continue;
    return true;
}

static void log_client(const char *sender, const char *text) {
    flockfile(stderr);
    fprintf(stderr, "memtrace: %s: ", sender);
    terminal_put_text(stderr, text, 0);
    fputc('\n', stderr);
    funlockfile(stderr);
}

static bool read_devices(const struct request *request, struct collector *collector,
                         struct error *err) {
    collector->devices = &request->values[OPTION_DEVICE];
    collector->baud = DEVICE_DEFAULT_BAUD;
    if (!request_count(request, OPTION_BAUD, &collector->baud, err))
        return false;
    array_each (name, collector->devices)
        if (!device_check(*name, collector->baud, err))
            return false;
    return true;
}

static bool open_collector(const struct serving *serving, struct collector *collector,
                           struct listener *listener, struct error *err) {
    const struct settings *settings = &serving->setup.settings;
    const struct request *request = serving->request;
    struct network_place place = {
        .host = "127.0.0.1",
        .port = (uint16_t)strtoul(settings_value(settings, SETTING_BIND_PORT)->text, NULL, 10)};
    collector->token = flag_or_setting(serving, OPTION_TOKEN, SETTING_CLIENT_TOKEN);
    if (strlen(collector->token) >= NETWORK_TOKEN_BYTES)
        return error_usage(err, "a token has at most %d bytes", NETWORK_TOKEN_BYTES - 1);
    if (!request_size(request, OPTION_QUOTA, &collector->quota_bytes, err) ||
        !request_count(request, OPTION_MAX_CLIENTS, &collector->most_clients, err) ||
        !listener_read_place(settings_value(settings, SETTING_BIND_ADDRESS)->text,
                             "the option BindAddress", &place, err) ||
        !listener_read_place(request_text(request, OPTION_LISTEN, ""), "--listen", &place, err) ||
        !listener_open(listener, &place, "--listen", err))
        return false;
    collector->listening_fd = listener->fd;
    return true;
}

bool command_serve(const struct request *request, struct error *err) {
    struct listener listener;
    CLEANUP(serving_free) struct serving serving = {.request = request, .stop_fd = -1};
    struct collector collector = {.symbol_flags = &serving.setup.flags,
                                  .quota_bytes = DEFAULT_QUOTA_BYTES,
                                  .most_clients = DEFAULT_MOST_CLIENTS,
                                  .log = log_client};
    memory_avoid_huge_pages();
    take_over_process(&serving);
    if (!setup_read(&serving.setup, request, SETUP_NEEDS_OPTIONS, terminal_print_warning, err) ||
        !read_devices(request, &collector, err) ||
        !open_collector(&serving, &collector, &listener, err))
        return false;
    collector.library = open_directory(&serving, err);
    serving.http.library = collector.library;
    if (!collector.library || !secret_load(&serving.http.token, err))
        return false;
    if (access(library_directory(collector.library), W_OK) != 0) {
        error_from_errno(err, "cannot write to %s", library_directory(collector.library));
        return error_add_hint(err, "name another directory with --dir");
    }
    serving.http.quota_bytes = collector.quota_bytes;
    serving.http.collector_address = listener.address.text;
    fprintf(stderr, "memtrace: programs can connect to %s\n", listener.address.text);
    if (!listener.is_loopback && !*collector.token)
        warn("any of them may record without a token", "require one with --token", &listener);
    if (!start_http(&serving, flag_or_setting(&serving, OPTION_HTTP, SETTING_HTTP_ADDRESS),
                    DEFAULT_HTTP_PORT, err))
        return false;
    collector_run(&collector, serving.stop_fd);
    return true;
}
