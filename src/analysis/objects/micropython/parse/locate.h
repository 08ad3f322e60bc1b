// Finds the dumps in a text that may be a whole console log.
#pragma once

#include "analysis/objects/micropython/parse/scanner.h"

struct dump_place {
    struct slice prefix; // From the start of its first line up to the dump.
    const char *end;     // Of the text, or where the next dump's first line starts.
    bool is_headless;    // Its start is lost, so it begins with an entry and not with `[`.
};

typedef ARRAY(struct dump_place) dump_places;

// The caller frees it.
dump_places dump_locate(struct slice text);

struct scanner dump_scanner_at(struct dump_place place);

// Whether more of a dump follows, so that what stopped the scanner was not just its cut end.
bool dump_goes_on(const struct scanner *scanner);
