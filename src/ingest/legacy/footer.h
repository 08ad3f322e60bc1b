// The footer of a legacy .mtrace file: all that it knows of the run but the records.
#pragma once

#include "ingest/legacy/events.h"

enum { LEGACY_LATEST_VERSION = 4, LEGACY_VERSION_WITH_HEAPS = 3 };

struct legacy_mark {
    struct text_id label;
    uint64_t ticks;
};

struct legacy_symbol {
    uint64_t address;
    struct symbol symbol;
};

struct legacy_footer {
    uint64_t offset;
    uint32_t version;
    struct legacy_run run;
    struct text_id sender;
    uint64_t wire_events, wire_bytes, last_ticks, records_end;
    legacy_module_array modules;
    ARRAY(struct legacy_mark) marks;
    ARRAY(struct legacy_symbol) symbols;
    uint64_t warning_count;
    text_id_array warnings;
    bool is_whole;
};

// Fills in the offset and the version, which may be one that is not known.
bool legacy_footer_find(int fd, uint64_t file_bytes, struct legacy_footer *footer);
// Of a damaged one, it keeps what comes before the damage.
void legacy_footer_read(int fd, uint64_t file_bytes, struct strings *texts,
                        struct legacy_footer *footer);
void legacy_footer_free(struct legacy_footer *footer);
