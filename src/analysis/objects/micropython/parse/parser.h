// Reads one dump's header, labels and entries.
#pragma once

#include "analysis/objects/micropython/dump.h"
#include "analysis/objects/micropython/parse/locate.h"

// Fills the dump's entries and fields in the order of the file. A cut is only a warning. Lines are
// counted from `text_start`. `*rest` is the text that follows the dump.
bool dump_parse(struct dump *dump, struct dump_place place, const char *text_start,
                const char **rest, struct error *err);
