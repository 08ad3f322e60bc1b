#include "record/forwarding.h"

#include "base/bytes.h"
#include "base/os/clock.h"
#include "wire/system.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

struct forwarding {
    bool is_running;
    pthread_t thread;
    struct pump pump;
};

static bool explain(const struct link *link, const char *what, struct error *err) {
    const struct network_place *place = &link->endpoint.place;
    error_set(err, "%s the collector at %s, port %u: %s", what, place->host, place->port,
              *link->reason             ? link->reason
              : link->failure == EPROTO ? "what listens there is no memtrace collector"
                                        : strerror(link->failure));
    return error_add_hint(err, link->failure == EACCES
                                   ? "set MEMTRACE_TOKEN, or write TOKEN@HOST"
                                   : "check that `memtrace serve` runs there, with a --listen that "
                                     "this machine can reach");
}

struct forwarding *forwarding_create(const char *collector, struct error *absence,
                                     struct error *err) {
    struct endpoint endpoint;
    int failure =
        endpoint_find(&endpoint, collector, 0, getenv("MEMTRACE_TOKEN"),
                      (struct name_service){.find = getaddrinfo, .release = freeaddrinfo});
    if (failure) {
        if (failure == EINVAL)
            error_set(err, "--connect does not take \"%s\"", collector);
        else
            error_set(err, "no host called \"%s\" is known", endpoint.place.host);
        error_add_hint(err, "give HOST, HOST:PORT or [IPV6]:PORT");
        return NULL;
    }
    struct forwarding *forwarding = memory_checked(system_map(sizeof *forwarding));
    struct link *link = &forwarding->pump.delivery.link;
    forwarding->pump.delivery.is_remote = true;
    pump_aim(&forwarding->pump, &endpoint);
    // A collector with dozens of busy clients can take many seconds to work off what it was sent.
    link->extra_patience_ns = 16 * NS_PER_SECOND;
    *absence = (struct error){0};
    if (link_connect(link, NS_PER_SECOND) != 0)
        explain(link, "still trying to reach", absence);
    if (link->state != LINK_REFUSED)
        return forwarding;
    explain(link, "refused by", err);
    forwarding_destroy(forwarding);
    return NULL;
}

void forwarding_stop(struct forwarding *forwarding) {
    if (!forwarding || !forwarding->is_running)
        return;
    atomic_store(&forwarding->pump.is_stopping, true);
    system_ring(&forwarding->pump.pool->rss.bell);
    pthread_join(forwarding->thread, NULL);
    forwarding->is_running = false;
}

void forwarding_destroy(struct forwarding *forwarding) {
    if (!forwarding)
        return;
    forwarding_stop(forwarding);
    pump_close_files(&forwarding->pump);
    system_unmap(forwarding, sizeof *forwarding);
}

static void *run_pump(void *pump) {
    pump_run(pump);
    return NULL;
}

struct pump *forwarding_prepare(struct forwarding *forwarding, const struct pool_view *view) {
    pump_init(&forwarding->pump, view);
    return &forwarding->pump;
}

bool forwarding_start(struct forwarding *forwarding, const struct stamp_clock *clock,
                      struct wire_run run, const char *const *arguments, struct error *err) {
    struct pump *pump = &forwarding->pump;
    pump->clock = *clock;
    pump->finish_patience_ns = 10 * NS_PER_SECOND;
    CLEANUP(array_cleanup) byte_array words = {0};
    for (; *arguments; arguments++)
        bytes_append(&words, *arguments, strlen(*arguments) + 1);
    delivery_begin(&pump->delivery, run, (const char *)words.items, words.count, NULL);
    pump_begin(pump);
    errno = pthread_create(&forwarding->thread, NULL, run_pump, pump);
    forwarding->is_running = errno == 0;
    return forwarding->is_running || error_from_errno(err, "cannot start a thread to send from");
}

bool forwarding_end(struct forwarding *forwarding, enum ending ending, int status,
                    struct error *remark, struct error *err) {
    struct pump *pump = &forwarding->pump;
    atomic_store(&pump->ending, pump_ending(ending, status));
    forwarding_stop(forwarding);
    const struct link *link = &pump->delivery.link;
    int failure = atomic_load(&pump->flush_failure);
    *remark = (struct error){0};
    if (failure == ECANCELED)
        error_set(remark, "the collector ended the recording early: %s", link->reason);
    else if (failure && pump->delivery.streams_begun)
        explain(link, "the end of the run was not confirmed by", remark);
    else if (failure)
        return explain(link, "nothing was recorded to", err);
    else if (pump->delivery.streams_begun > 1)
        error_set(remark, "the connection broke, so the run is in %u traces, with gaps between",
                  pump->delivery.streams_begun);
    return true;
}
