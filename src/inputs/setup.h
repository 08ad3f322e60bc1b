// The saved options, with the flags that go before them.
#pragma once

#include "engine/request/request.h"
#include "inputs/code_files.h"
#include "settings/symbol_setup.h"

struct setup {
    struct settings settings;
    struct symbol_flags flags;
    struct symbol_setup symbols;
    struct saved_patterns patterns;
    struct code_places code;
};

enum setup_need { SETUP_NEEDS_OPTIONS, SETUP_CAN_DO_WITHOUT };

// One that can do without only warns of a bad file. Call setup_free() whatever this returns.
bool setup_read(struct setup *setup, const struct request *request, enum setup_need need,
                void (*warn)(const struct error *warning), struct error *err);
void setup_free(struct setup *setup);

// Gives a request the saved options and the way to source files, which it borrows.
void setup_lend(const struct setup *setup, struct request *request);
