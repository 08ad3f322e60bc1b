// memtrace-run's command line.
#pragma once

#include "wire/records.h"
#include "wire/windows/win32.h"

struct request {
    char output[WIRE_MAX_PATH], collector[WIRE_MAX_PATH]; // "" when not given.
    bool is_quiet, drops_when_full, lacks_free_stacks;
    char program[WIRE_MAX_PATH];
    const wchar_t *command; // As it was typed, so the program's arguments reach it unchanged.
};

// Exits after --help, and after a mistake.
void request_read(struct request *request, const wchar_t *line);
