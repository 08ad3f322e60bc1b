// Each packet says how many came before it, so a loss is known by the next one that is whole. After
// a loss or a late start, a packet may refer to heaps and modules that the reader has not heard of.
// It is then held back, with all that follows it, until the device repeats its description.
#include "ingest/port/port_reader.h"

#include "ingest/port/player.h"
#include "ingest/port/scanner.h"

enum { MOST_HELD_RECORDS = 1 << 18 };

struct loss_before {
    bool has_loss;
    uint64_t events;
};

struct port_reader {
    struct port_player player;
    struct port_scanner scanner;

    bool has_packets; // Of this run. The next three are what they let one expect.
    uint64_t next_number, next_event, last_ticks;
    bool has_damaged_end, has_shut_down, is_stopped, has_warned_of_names;

    port_packet_array held;
    ARRAY(struct loss_before) held_losses; // For each of those.
    size_t held_records;
};

static void play(struct port_reader *port, const struct port_packet *packet,
                 struct loss_before loss) {
    if (loss.has_loss) {
        port_player_add_gap(&port->player, loss.events, packet->ticks);
        port->player.run.may_lack_heaps = true;
    }
    port_player_play(&port->player, packet);
}

// `description` is NULL if none is to come.
static void release_held(struct port_reader *port, const struct port_packet *description) {
    if (!port->held.count)
        return;
    if (description)
        port_player_learn(&port->player, description, port->held.items, port->held.count);
    if (!port->player.run.is_described && !port->has_warned_of_names) {
        builder_add_lack(&port->player.reader.builder, LACK_NAMES,
                         "heaps and functions have no names, since the device's description is not "
                         "in the recording; record from its start, or for some seconds longer");
        port->has_warned_of_names = true;
    }
    for (size_t i = 0; i < port->held.count; i++)
        play(port, &port->held.items[i], port->held_losses.items[i]);
    port_packets_free(&port->held);
    port->held_losses.count = port->held_records = 0;
}

// Takes the packet over.
static void hold(struct port_reader *port, struct port_packet *packet, struct loss_before loss) {
    port->held_records += packet->records.count;
    array_push(&port->held, *packet);
    array_push(&port->held_losses, loss);
    *packet = (struct port_packet){0};
    if (port->held_records > MOST_HELD_RECORDS)
        release_held(port, NULL);
}

static bool begins_another_run(const struct port_reader *port, const struct port_packet *packet) {
    return packet->number < port->next_number || packet->events_before < port->next_event ||
           packet->ticks < port->last_ticks ||
           (packet->type == PORT_DESCRIPTION && port_description_flags(packet) & PORT_RUN_BEGINS);
}

static void take_packet(struct port_reader *port, struct port_packet *packet) {
    if (port->has_packets && begins_another_run(port, packet)) {
        release_held(port, NULL);
        if (port->has_damaged_end)
            port_player_add_gap(&port->player, 0, port->last_ticks);
        port_player_restart(&port->player);
        port->next_number = port->next_event = 0;
    }
    struct loss_before loss = {.has_loss = packet->number > port->next_number,
                               .events = packet->events_before - port->next_event};
    port->has_packets = true;
    port->has_damaged_end = false;
    port->has_shut_down = array_last(&packet->records)->kind == PORT_SHUTDOWN;
    port->next_number = packet->number + (packet->type == PORT_CALLS);
    port->next_event = add_saturating(packet->events_before, packet->event_count);
    port->last_ticks = packet->last_ticks;
    port->player.run.may_lack_heaps |= loss.has_loss || !port->player.run.is_described;
    if (packet->type == PORT_DESCRIPTION) {
        if (loss.has_loss && !port->held.count)
            port_player_learn(&port->player, packet, NULL, 0);
        release_held(port, packet);
        play(port, packet, loss);
    } else if (port->held.count || port_player_needs_description(&port->player, packet)) {
        hold(port, packet, loss);
    } else {
        play(port, packet, loss);
    }
}

static void take_payload(struct port_reader *port) {
    CLEANUP(port_packet_free) struct port_packet packet = {0};
    if (port_packet_decode(&packet, &port->scanner.packet))
        take_packet(port, &packet);
    else if (packet.type == PORT_CALLS || packet.type == PORT_DESCRIPTION)
        port->has_damaged_end = true;
    else if (!port->has_packets)
        stream_reader_set_flaw(&port->player.reader, port->player.reader.offset,
                               "a packet is of a type that only a newer memtrace can read");
}

static void take_line(struct port_reader *port) {
    CLEANUP(port_packet_free) struct port_packet mark = port_packet_of_mark(port->scanner.text);
    if (port->held.count)
        hold(port, &mark, (struct loss_before){0});
    else
        port_player_play(&port->player, &mark);
}

static void feed(struct stream_reader *reader, struct cursor bytes) {
    struct port_reader *port = (struct port_reader *)reader;
    while (bytes.left && !reader->is_over) {
        size_t left = bytes.left;
        enum port_piece piece = port_scanner_next(&port->scanner, &bytes);
        if (piece == PORT_PIECE_PACKET)
            take_payload(port);
        else if (piece == PORT_PIECE_LINE)
            take_line(port);
        else if (piece == PORT_PIECE_DAMAGED)
            port->has_damaged_end = port->has_packets && !port->has_shut_down;
        else if (piece == PORT_PIECE_STORE_REQUEST)
            reader->stores_asked++;
        reader->offset += left - bytes.left;
    }
    port_player_settle(&port->player, false);
}

static void end(struct stream_reader *reader) {
    struct port_reader *port = (struct port_reader *)reader;
    bool is_cut = port->scanner.is_in_packet && !port->is_stopped && !reader->stop_reason;
    release_held(port, NULL);
    if (port->has_damaged_end || (is_cut && !port->has_shut_down))
        builder_add_lack(&reader->builder, LACK_DAMAGED,
                         "the last packets are damaged or cut short; all before them were kept");
    if (port->is_stopped && !port->has_shut_down)
        port_player_end_on_purpose(&port->player);
    port_player_settle(&port->player, true);
}

static void destroy(struct stream_reader *reader) {
    struct port_reader *port = (struct port_reader *)reader;
    port_packets_free(&port->held);
    array_free(&port->held_losses);
    port_scanner_free(&port->scanner);
    port_player_free(&port->player);
    free(port);
}

struct stream_reader *port_reader_create(struct catalog *catalog, struct output_file *file,
                                         struct symbol_places places, struct error *err) {
    struct port_reader *port = memory_zeroed(1, sizeof *port);
    CLEANUP(stream_reader_cleanup) struct stream_reader *reader = &port->player.reader;
    *reader = (struct stream_reader){.feed = feed, .end = end, .destroy = destroy};
    return port_player_init(&port->player, catalog, file, places, err) ? TAKE(reader) : NULL;
}

bool port_reader_has_shut_down(const struct stream_reader *reader) {
    return ((const struct port_reader *)reader)->has_shut_down;
}

void port_reader_stop_on_purpose(struct stream_reader *reader) {
    ((struct port_reader *)reader)->is_stopped = true;
}
