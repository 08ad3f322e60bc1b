// What a player knows between packets.
#pragma once

#include "base/containers/string_table.h"
#include "ingest/port/packet.h"
#include "ingest/records/interpreter.h"
#include "ingest/stream_reader.h"

enum port_heap_state { HEAP_UNHEARD_OF, HEAP_LIVE, HEAP_DESTROYED };

enum { PORT_RINGS = 1024 };

struct port_ring {
    uint64_t serial, scope;
    char name[WIRE_NAME_BYTES];
    bool is_taken;
};

// What is known of the run that is under way. A device that restarts begins another.
struct port_run {
    bool is_described;
    bool may_lack_heaps; // A heap that is not known may have been created unseen.
    struct map heaps;    // By number: an enum port_heap_state.
    u32_array heap_numbers;
    u64_array module_starts;
    struct port_ring rings[PORT_RINGS];
};

// It must not move. Of the stream reader's functions, it leaves all three to its owner.
struct port_player {
    struct stream_reader reader;
    struct resolver *resolver;
    struct interpreter interpreter;
    uint64_t now_ns, run_start_ns;
    uint64_t restarts;
    uint32_t ring;
    bool has_unnamed_heap, has_cut_texts;
    struct strings functions; // A script function's number is its id here.
    struct port_run run;
};
