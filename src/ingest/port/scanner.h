// Takes apart what comes from a shared serial line: a port's packets, and the lines of a log
// between them. It takes pieces of any size, and starts afresh at each packet.
#pragma once

#include "base/bytes.h"

enum { PORT_MOST_PACKET_BYTES = 1 << 20, PORT_MOST_LINE_BYTES = 1023 };

enum port_piece {
    PORT_PIECE_NONE,    // The bytes have run out.
    PORT_PIECE_PACKET,  // It is in `packet`, without its checksum.
    PORT_PIECE_DAMAGED, // The end of a packet that is not whole.
    PORT_PIECE_STORE_REQUEST,
    PORT_PIECE_LINE, // It is in `text`.
};

// A zeroed one is ready.
struct port_scanner {
    byte_array packet;
    bool is_in_packet, is_escaped;
    // A packet may come in the middle of a line. What follows one may be the rest of another, whose
    // start was lost, and that is known only at its end.
    size_t line_bytes, sure_line_bytes;
    char line[PORT_MOST_LINE_BYTES + 1], text[PORT_MOST_LINE_BYTES + 1];
};

void port_scanner_free(struct port_scanner *scanner);

// Takes bytes up to the end of the next piece, which lasts until the next call.
enum port_piece port_scanner_next(struct port_scanner *scanner, struct cursor *bytes);

bool port_scanner_finds_packet(struct cursor bytes);
