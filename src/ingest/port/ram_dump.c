// The buffer's table has the blocks that were live at the dump, and its ring the last packets. So
// the trace is those of the blocks that are older than the ring, and then the ring's calls.
#include "ingest/port/ram_dump.h"

#include "base/os/file.h"
#include "base/text/units.h"
#include "ingest/port/player.h"
#include "ingest/port/scanner.h"

#include <string.h>
#include <sys/stat.h>

enum { MOST_BUFFER_BYTES = 1 << 30 };

struct dump {
    struct port_buffer_header header;
    uint8_t *table, *ring; // The second lies in the first's memory.
    port_packet_array packets;
    struct port_player *player;
};

static void dump_free(struct dump *dump) {
    free(dump->table);
    port_packets_free(&dump->packets);
    if (dump->player)
        port_player_free(dump->player);
    free(dump->player);
}

static uint64_t table_bytes(const struct port_buffer_header *header) {
    return (uint64_t)header->block_count * header->block_bytes;
}

static bool is_sound(const struct port_buffer_header *header) {
    return header->check == port_buffer_check(header) &&
           (header->pointer_bytes == 2 || header->pointer_bytes == 4 ||
            header->pointer_bytes == 8) &&
           header->block_bytes > sizeof(struct port_buffer_block) && header->ring_bytes &&
           table_bytes(header) + header->ring_bytes <= MOST_BUFFER_BYTES;
}

bool ram_dump_find_buffer(struct cursor bytes, size_t *offset) {
    struct port_buffer_header header;
    for (size_t at = 0; at + sizeof header <= bytes.left; at++) {
        const uint8_t *found =
            memmem(bytes.position + at, bytes.left - at, PORT_BUFFER_MAGIC, sizeof header.magic);
        at = found ? (size_t)(found - bytes.position) : bytes.left;
        if (at + sizeof header > bytes.left)
            break;
        memcpy(&header, bytes.position + at, sizeof header);
        *offset = at;
        if (is_sound(&header))
            return true;
    }
    return false;
}

static bool read_buffer(struct dump *dump, int fd, uint64_t offset, struct error *err) {
    struct port_buffer_header *header = &dump->header;
    struct stat status;
    if (fstat(fd, &status) != 0 || !file_read_at(fd, header, sizeof *header, offset))
        return error_from_errno(err, "cannot read it");
    uint64_t size = table_bytes(header) + header->ring_bytes;
    if (!is_sound(header) || header->head >= header->ring_bytes) {
        error_set(err, "the header of memtrace's buffer in it has been overwritten");
        return error_add_hint(err, "move the buffer away from the stack and the heap");
    }
    if (offset + sizeof *header + size > (uint64_t)status.st_size) {
        error_set(err, "it ends %s before memtrace's buffer does",
                  format_size(offset + sizeof *header + size - (uint64_t)status.st_size).text);
        return error_add_hint(err, "dump all of the device's RAM");
    }
    dump->table = memory_zeroed(size, 1);
    dump->ring = dump->table + table_bytes(header);
    return file_read_at(fd, dump->table, size, offset + sizeof *header) ||
           error_from_errno(err, "cannot read it");
}

// Returns whether it made sense.
static bool add_packet(struct dump *dump, const byte_array *payload) {
    struct port_packet packet;
    bool is_whole = port_packet_decode(&packet, payload);
    if (is_whole)
        array_push(&dump->packets, packet);
    else
        port_packet_free(&packet);
    return is_whole;
}

// Returns whether the newest packet is whole. That is still open, so it has no checksum.
static bool read_ring(struct dump *dump) {
    uint32_t head = dump->header.head;
    struct cursor parts[] = {
        {.position = dump->ring + head, .left = dump->header.ring_bytes - head},
        {.position = dump->ring, .left = head}};
    CLEANUP(port_scanner_free) struct port_scanner scanner = {0};
    bool is_whole = false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        while (parts[i].left) {
            enum port_piece piece = port_scanner_next(&scanner, &parts[i]);
            if (piece != PORT_PIECE_NONE)
                is_whole = piece == PORT_PIECE_PACKET && add_packet(dump, &scanner.packet);
        }
    }
    return scanner.is_in_packet ? add_packet(dump, &scanner.packet) : is_whole;
}

static uint64_t block_key(uint32_t heap, uint64_t address) {
    return hash_u64(address) + heap;
}

static uint32_t add_kept_stack(struct port_packet *packet, const struct dump *dump,
                               const uint8_t *slot) {
    struct cursor in = {.position = slot + sizeof(struct port_buffer_block),
                        .left = dump->header.block_bytes - sizeof(struct port_buffer_block)};
    uint64_t words[PORT_MOST_STACK_DEPTH];
    size_t count = 0;
    while (count + 1 < COUNT_OF(words) &&
           (words[count] = cursor_fixed(&in, dump->header.pointer_bytes)))
        count++;
    // One that fills its slot may go on.
    if (count && in.failed && words[count - 1] != WIRE_FRAME_CUT)
        words[count++] = WIRE_FRAME_CUT;
    uint32_t stack = 0;
    for (uint32_t depth = 1; count; depth++) {
        array_push(&packet->frames, (struct port_stack_frame){
                                        .word = words[--count], .outer = stack, .depth = depth});
        stack = (uint32_t)packet->frames.count;
    }
    return stack;
}

static int compare_times(const void *left, const void *right) {
    const struct port_record *a = left, *b = right;
    if (a->ticks != b->ticks)
        return a->ticks < b->ticks ? -1 : 1;
    return (a->numbers[0] > b->numbers[0]) - (a->numbers[0] < b->numbers[0]);
}

// The table has the last block at each address, so one is in the ring if any at its address is.
static void play_older_blocks(struct dump *dump) {
    CLEANUP(map_free) struct map in_ring = {0};
    array_each (packet, &dump->packets)
        array_each (record, &packet->records)
            if (record->kind == PORT_ALLOCATE || record->kind == PORT_REALLOCATE)
                map_put(&in_ring, block_key(record->heap, record->numbers[0]), true);
    // The table knows no threads, so they get one that no device has.
    CLEANUP(port_packet_free) struct port_packet older = port_packet_of_mark("(earlier)");
    older.records.items[0].kind = PORT_THREAD;
    uint64_t ring_ticks = dump->packets.count ? dump->packets.items[0].ticks : 0;
    for (size_t i = 0; i < dump->header.block_count; i++) {
        const uint8_t *slot = dump->table + i * dump->header.block_bytes;
        struct port_buffer_block block;
        memcpy(&block, slot, sizeof block);
        if (!block.heap || block.heap > WIRE_NO_SUCH_HEAP ||
            map_get(&in_ring, block_key(block.heap, block.address)))
            continue;
        struct port_record record = {.kind = PORT_ALLOCATE,
                                     .heap = block.heap,
                                     .ticks = min_u64(block.ticks, ring_ticks),
                                     .numbers = {block.address, block.size_bytes},
                                     .stack = add_kept_stack(&older, dump, slot)};
        array_push(&older.records, record);
    }
    qsort(older.records.items + 1, older.records.count - 1, sizeof *older.records.items,
          compare_times);
    port_player_play(dump->player, &older);
}

static void note_older_calls(const struct dump *dump) {
    struct builder *builder = &dump->player->reader.builder;
    builder_add_lack(
        builder, LACK_TRIMMED_START,
        "the device's buffer had room only for its last events, so of the time before "
        "the mark \"last events\" the trace has only the blocks that are live at its end");
    if (!dump->header.blocks_left_out)
        return;
    CLEANUP(memory_cleanup)
    char *text = memory_format(
        "the device's table of %s live blocks was full, and left out %s; those that are still live "
        "may be missing, so give memtrace_port_start_buffer more memory",
        format_count(dump->header.block_count).text,
        format_count(dump->header.blocks_left_out).text);
    builder_add_lack(builder, LACK_GAP, text);
}

// Of a ring that has lost the start of the run.
static void play_start(struct dump *dump) {
    struct port_player *player = dump->player;
    const struct port_packet *packets = dump->packets.items;
    size_t first = 0;
    while (first < dump->packets.count && packets[first].type != PORT_DESCRIPTION)
        first++;
    if (first < dump->packets.count)
        port_player_learn(player, &packets[first], packets, first);
    else
        builder_add_lack(&player->reader.builder, LACK_NAMES,
                         "heaps and functions have no names, since the device's description is not "
                         "in its buffer; give memtrace_port_start_buffer more memory");
    player->run.may_lack_heaps = true;
    play_older_blocks(dump);
    note_older_calls(dump);
    CLEANUP(port_packet_free) struct port_packet mark = port_packet_of_mark("last events");
    mark.ticks = dump->packets.count ? packets[0].ticks : 0;
    port_player_play(player, &mark);
}

static void play_ring(struct dump *dump) {
    const struct port_packet *last = NULL;
    array_each (packet, &dump->packets) {
        // A stray write of the program's can hit the buffer too.
        if (last && packet->number > last->number + (last->type == PORT_CALLS)) {
            port_player_add_gap(dump->player, 0, packet->ticks);
            dump->player->run.may_lack_heaps = true;
        }
        port_player_play(dump->player, packet);
        last = packet;
    }
}

bool ram_dump_convert(int fd, uint64_t offset, struct catalog *catalog, struct output_file *file,
                      struct symbol_places places, struct error *err) {
    CLEANUP(dump_free) struct dump dump = {0};
    if (!read_buffer(&dump, fd, offset, err))
        return false;
    bool has_whole_end = read_ring(&dump);
    dump.player = memory_zeroed(1, sizeof *dump.player);
    if (!port_player_init(dump.player, catalog, file, places, err))
        return false;
    const struct port_packet *first = dump.packets.items;
    if (!dump.packets.count || first->type != PORT_DESCRIPTION ||
        !(port_description_flags(first) & PORT_RUN_BEGINS))
        play_start(&dump);
    play_ring(&dump);
    if (!has_whole_end)
        builder_add_lack(&dump.player->reader.builder, LACK_DAMAGED,
                         "the last events in the device's buffer have been overwritten");
    port_player_end_on_purpose(dump.player);
    port_player_settle(dump.player, true);
    return builder_finish(&dump.player->reader.builder, err);
}
