#include "analysis/objects/micropython/detect.h"

#include "analysis/objects/micropython/parse/load.h"
#include "analysis/objects/micropython/parse/locate.h"
#include "analysis/objects/micropython/parse/mem_info.h"

enum { FIRST_LOOK_BYTES = 64 << 10, LAST_LOOK_BYTES = 16 << 20 };

// A serial log may have some line noise, but a binary file has zeros all over.
static bool is_text(const byte_array *bytes) {
    size_t zeros = 0;
    array_each (byte, bytes)
        zeros += *byte == 0;
    return zeros * 1000 < bytes->count;
}

bool dump_detect(struct source *source) {
    for (size_t wanted = FIRST_LOOK_BYTES; wanted <= LAST_LOOK_BYTES; wanted *= 16) {
        CLEANUP(dump_text_free) struct dump_text text = {0};
        if (!dump_text_load_start(&text, source, wanted))
            return false;
        struct slice start = {.start = (const char *)text.bytes.items, .length = text.bytes.count};
        CLEANUP(array_cleanup) dump_places places = dump_locate(start);
        CLEANUP(array_cleanup) mem_info_places maps = mem_info_locate(start);
        bool is_found = places.count || maps.count;
        // Converted from UTF-32, a full read is a quarter of what was asked for.
        if (is_found || text.bytes.count < wanted / 4 || !is_text(&text.bytes))
            return is_found;
    }
    return false;
}
