#include "analysis/findings/finding.h"

static const struct {
    const char *name, *phrase;
} KINDS[FINDING_KIND_COUNT] = {
    [FINDING_UNKNOWN_FREE] = {.name = "unknown-free", .phrase = "free of an unknown pointer"},
    [FINDING_INTERIOR_FREE] = {.name = "unknown-free",
                               .phrase = "free of a pointer inside a block"},
    [FINDING_DOUBLE_FREE] = {.name = "double-free", .phrase = "double free"},
    [FINDING_WRONG_HEAP] = {.name = "wrong-heap", .phrase = "free on the wrong heap"},
    [FINDING_DOUBLE_ALLOCATION] = {.name = "double-allocation",
                                   .phrase = "allocation over a live block"},
    [FINDING_OVERLAP] = {.name = "double-allocation",
                         .phrase = "allocation over a part of a live block"},
    [FINDING_OUTSIDE_CORES] = {.name = "outside-cores",
                               .phrase = "allocation outside the heap's cores"},
    [FINDING_DESTROYED_WITH_BLOCKS] = {.name = "destroyed-with-blocks",
                                       .phrase = "heap destroyed with live blocks"},
    [FINDING_UNKNOWN_HEAP] = {.name = "unknown-heap",
                              .phrase = "call on a heap that does not exist"},
    [FINDING_DOUBLE_RESERVATION] = {.name = "double-reservation",
                                    .phrase = "reservation over another"},
    [FINDING_UNKNOWN_RELEASE] = {.name = "unknown-release",
                                 .phrase = "release of an address that is not reserved"},
    [FINDING_MISMATCHED_FREE] = {.name = "mismatched-free", .phrase = "mismatched free"},
    [FINDING_FAILED_ALLOCATION] = {.name = "failed-allocation", .phrase = "failed allocation"},
    [FINDING_CRASH] = {.name = "crash", .phrase = "crash"},
};

const char *finding_kind_name(enum finding_kind kind) {
    return KINDS[kind].name;
}

const char *finding_kind_phrase(enum finding_kind kind) {
    return KINDS[kind].phrase;
}
