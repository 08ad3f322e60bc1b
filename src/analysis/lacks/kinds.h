// What each kind of lack does to an answer, and to `check`.
#pragma once

#include "wire/lack_kinds.h"

// What an answer or a rule rests on, as bits. A lack bears on it when they have one in common.
enum aspect {
    ASPECT_LIVE = 1 << 0,    // The blocks that are live at a moment.
    ASPECT_HISTORY = 1 << 1, // All that happened, from the start of the run to its end.
    ASPECT_FINDINGS = 1 << 2,
    ASPECT_SNAPSHOT = 1 << 3,
    ASPECT_SCOPES = 1 << 4,
    ASPECT_NAMES = 1 << 5,
    ASPECT_RESIDENCE = 1 << 6,

    // Every answer about a trace rests on these.
    ASPECTS_OF_BLOCKS = ASPECT_LIVE | ASPECT_HISTORY | ASPECT_SCOPES | ASPECT_NAMES,
    ASPECTS_ALL = ASPECTS_OF_BLOCKS | ASPECT_FINDINGS | ASPECT_SNAPSHOT | ASPECT_RESIDENCE,
};

enum gate_effect {
    GATE_FAILS_ALWAYS,
    GATE_FAILS_IF_IT_BEARS, // On one of the rules.
    GATE_ONLY_WARNS,
};

struct lack_effects {
    unsigned aspects;
    enum gate_effect gate;
};

struct lack_effects lack_kind_effects(enum lack_kind kind);
