#include "runtime/send/delivery.h"

#include "wire/secrets.h"
#include "wire/system.h"

#include <errno.h>
#include <memtrace/version.h>
#include <string.h>

enum { UPLOADED_PER_PAUSE_BYTES = 4 << 20 };

static const uint64_t CONNECT_PATIENCE_NS = 10000000000;

static void notice_link(struct delivery *delivery) {
    if (delivery->link.state == LINK_REFUSED)
        atomic_store(&delivery->failure, delivery->link.failure);
    if (delivery->link.state != LINK_UP)
        delivery->is_flowing = false;
}

static void write_bytes(struct delivery *delivery, const void *bytes, size_t size_bytes) {
    if (atomic_load(&delivery->failure) || !delivery->is_flowing)
        return;
    if (delivery->is_remote) {
        link_send(&delivery->link, bytes, size_bytes);
        notice_link(delivery);
    } else {
        atomic_store(&delivery->failure, raw_file_write(&delivery->raw_file, bytes, size_bytes));
        atomic_fetch_add(&delivery->progress, 1);
    }
}

void delivery_write(struct delivery *delivery) {
    if (delivery->is_flowing && !packer_is_empty(&delivery->packer))
        write_bytes(delivery, delivery->packer.packet, packer_end_packet(&delivery->packer));
}

static bool pack(void *context, uint32_t ring, uint64_t header, const uint64_t *fields,
                 uint64_t time_ns) {
    struct delivery *delivery = context;
    delivery->latest_ns = time_ns > delivery->latest_ns ? time_ns : delivery->latest_ns;
    if (!delivery->is_flowing)
        return true;
    packer_add(&delivery->packer, ring, header, fields, time_ns);
    if (packer_is_full(&delivery->packer))
        delivery_write(delivery);
    return true;
}

bool delivery_take(struct delivery *delivery, uint32_t ring, uint64_t header,
                   const uint64_t *fields, uint64_t time_ns) {
    unsigned kind = wire_header_kind(header);
    delivery->has_taken_records = true;
    if (!delivery->is_flowing && wire_layout_of(kind).is_heap_call && kind != WIRE_REALLOCATE_BEGIN)
        delivery->missed_events++;
    return stream_state_follow(&delivery->stream_state, ring, header, fields) &&
           pack(delivery, ring, header, fields, time_ns);
}

void delivery_put(struct delivery *delivery, enum wire_kind kind, const void *fields,
                  size_t size_bytes, const char *text, uint64_t time_ns) {
    uint64_t words[WIRE_MAX_WORDS] = {0};
    size_t length = text ? strnlen(text, WIRE_MAX_TEXT) : 0;
    memcpy(words, fields, size_bytes);
    memcpy((char *)words + size_bytes, text ? text : "", length);
    size_t count = (size_bytes + length + (text != NULL) + sizeof *words - 1) / sizeof *words;
    if (!delivery->is_flowing && kind == WIRE_GAP)
        delivery->missed_events += ((const struct wire_gap *)fields)->events;
    pack(delivery, delivery->packer.ring, wire_header(kind, WIRE_HEADER_WORDS + count, 0), words,
         time_ns);
}

static void begin_stream(struct delivery *delivery) {
    uint8_t header[RAW_HEADER_BYTES];
    packer_start(&delivery->packer, header);
    delivery->is_flowing = true;
    write_bytes(delivery, header, sizeof header);
    delivery_put(delivery, WIRE_RUN, delivery->run, delivery->run_bytes, NULL, 0);
    if (delivery->warning)
        delivery_put(delivery, WIRE_WARNING, "", 0, delivery->warning, 0);
    if (delivery->has_taken_records) {
        // Of a stream that broke, nobody knows how much arrived.
        struct wire_gap gap = {.events = delivery->streams_begun ? 0 : delivery->missed_events,
                               .to_ns = delivery->latest_ns};
        delivery_put(delivery, WIRE_GAP, &gap, sizeof gap, NULL, 0);
        stream_state_replay(&delivery->stream_state, pack, delivery, delivery->latest_ns);
    }
    delivery->streams_begun++;
    delivery_write(delivery);
}

static char *put_text(char *out, const char *text) {
    size_t size_bytes = strlen(text) + 1;
    return (char *)memcpy(out, text, size_bytes) + size_bytes;
}

void delivery_begin(struct delivery *delivery, struct wire_run run, const char *arguments,
                    size_t size_bytes, const char *warning) {
    memset(delivery->run, 0, sizeof delivery->run);
    char host[NETWORK_HOST_BYTES];
    system_host_name(host, sizeof host);
    char *start = (char *)delivery->run, *end = put_text(start + sizeof run, system_platform());
    end = put_text(put_text(end, host), "memtrace " MEMTRACE_VERSION);
    size_t room = WIRE_MAX_TEXT - (size_t)(end - start);
    const char *limit = end + secrets_mask_arguments(arguments, size_bytes, end, room);
    for (; end < limit; end += strlen(end) + 1)
        run.argument_count++;
    memcpy(start, &run, sizeof run);
    delivery->run_bytes = (size_t)(end - start);

    stream_state_clear(&delivery->stream_state);
    atomic_store(&delivery->failure, 0);
    delivery->is_flowing = delivery->has_taken_records = false;
    delivery->missed_events = delivery->latest_ns = delivery->streams_begun = 0;
    delivery->warning = warning;
    if (!delivery->is_remote)
        begin_stream(delivery);
}

bool delivery_tend(struct delivery *delivery) {
    if (!delivery->is_remote)
        return false;
    link_advance(&delivery->link);
    notice_link(delivery);
    if (delivery->is_flowing || delivery->link.state != LINK_UP)
        return false;
    begin_stream(delivery);
    return true;
}

int delivery_flush(struct delivery *delivery) {
    delivery_write(delivery);
    if (!delivery->is_remote || atomic_load(&delivery->failure))
        return atomic_load(&delivery->failure);
    int failure = delivery->is_flowing ? link_await_storing(&delivery->link, false) : ENOTCONN;
    notice_link(delivery);
    return failure;
}

// The packer's packet is empty whenever this reads, so it serves as the buffer.
static int upload(struct delivery *delivery, struct own_file *source, void (*keep_up)(void *),
                  void *context) {
    uint8_t *buffer = delivery->packer.packet;
    // A program that is faster than the network has to wait in the end.
    uint64_t offset = 0, paused_at = 0, hurry_from = 2 * delivery->raw_file.size_bytes;
    for (;;) {
        ptrdiff_t got = own_file_read(source, buffer, PACKER_FULL_BYTES, offset);
        int failure = got < 0 ? (int)-got : link_send(&delivery->link, buffer, (size_t)got);
        if (failure || got == 0)
            return failure ? failure : link_await_storing(&delivery->link, true);
        offset += (uint64_t)got;
        if (offset - paused_at >= UPLOADED_PER_PAUSE_BYTES && offset < hurry_from) {
            paused_at = offset;
            keep_up(context);
            delivery_write(delivery);
        }
    }
}

int delivery_move_to_collector(struct delivery *delivery, void (*keep_up)(void *context),
                               void *context) {
    delivery_write(delivery);
    struct own_file source = {0};
    int failure = atomic_load(&delivery->failure);
    if (!failure)
        failure = raw_file_open_source(&delivery->raw_file, &source);
    if (!failure)
        failure = link_connect(&delivery->link, CONNECT_PATIENCE_NS);
    if (!failure)
        failure = upload(delivery, &source, keep_up, context);
    own_file_close(&source);
    if (failure) {
        link_close(&delivery->link);
        return failure;
    }
    raw_file_remove(&delivery->raw_file);
    delivery->is_remote = true;
    return 0;
}

void delivery_close(struct delivery *delivery) {
    raw_file_close(&delivery->raw_file);
    link_close(&delivery->link);
}
