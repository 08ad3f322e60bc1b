#include "runtime/port/packets.h"

static struct {
    struct port_sink *sink;
    uint32_t checksum, sent_bytes, packet_start;
    size_t count;
    uint8_t bytes[MEMTRACE_PORT_BUFFER_BYTES];
} out;

void packets_start(struct port_sink *sink) {
    out.sink = sink;
    out.count = 0;
}

void packets_commit(void) {
    if (!out.sink->failure && out.count)
        out.sink->write(out.bytes, out.count);
    out.count = 0;
}

static void put_plain(uint8_t byte) {
    if (out.count == sizeof out.bytes)
        packets_commit();
    out.bytes[out.count++] = byte;
    out.sent_bytes++;
}

// zlib's CRC-32, four bits at a time.
static uint32_t add_to_checksum(uint32_t checksum, uint8_t byte) {
    static const uint32_t remainders[16] = {0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac,
                                            0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
                                            0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
                                            0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};
    checksum ^= byte;
    checksum = checksum >> 4 ^ remainders[checksum & 15];
    return checksum >> 4 ^ remainders[checksum & 15];
}

void packets_put_byte(uint8_t byte) {
    out.checksum = add_to_checksum(out.checksum, byte);
    if (port_needs_escape(byte)) {
        put_plain(PORT_ESCAPE);
        byte ^= PORT_ESCAPE_MASK;
    }
    put_plain(byte);
}

void packets_put_number(uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        packets_put_byte((uint8_t)(number | 0x80));
    packets_put_byte((uint8_t)number);
}

void packets_put_text(struct text text) {
    packets_put_number(text.length);
    for (size_t i = 0; i < text.length; i++)
        packets_put_byte((uint8_t)text.start[i]);
}

void packets_begin(enum port_packet_type type) {
    out.packet_start = out.sent_bytes;
    out.checksum = UINT32_MAX;
    put_plain(PORT_START);
    packets_put_byte((uint8_t)type);
}

void packets_end(void) {
    uint32_t checksum = ~out.checksum;
    for (int i = 0; i < PORT_CHECKSUM_BYTES; i++)
        packets_put_byte((uint8_t)(checksum >> 8 * i));
    put_plain(PORT_END);
    packets_commit();
}

// With room for a usual record and the checksum, so that most packets take one send.
bool packets_is_full(void) {
    enum { SPARE_BYTES = 24 };
    return out.sent_bytes - out.packet_start + SPARE_BYTES >= out.sink->packet_bytes;
}

uint32_t packets_sent_bytes(void) {
    return out.sent_bytes;
}
