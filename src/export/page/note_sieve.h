// Chooses the notes and the snapshots that go with a page's blocks. Some go because they tell of
// blocks that the filters leave out, and some because there are too many of them.
#pragma once

#include "analysis/findings/finding.h"
#include "export/page/block_choice.h"
#include "trace/model/snapshot.h"

enum { MOST_FINDINGS_IN_PAGE = 10000 };

// All of it is borrowed.
struct note_terms {
    const struct export *export;
    const struct block_choice *choice;
    const finding_array *findings; // The first of those that pass the filters.
    uint64_t most_blocks;          // The limits on notes follow from this.
    struct frame_id stand_in;      // For snapshot_keep_blocks().
};

// What there can be too much of.
enum excess {
    EXCESS_MARKS,
    EXCESS_FINDINGS,
    EXCESS_GAME_FRAMES,
    EXCESS_RANGES,
    EXCESS_SNAPSHOTS,
    EXCESS_COUNT
};

struct note_sieve {
    struct note_terms terms;
    bool is_filtered;
    struct map kept_findings; // By a hash of their calls.
    bool keeps_crash;
    bool keeps_earlier_snapshots;
    uint64_t findings_seen, mark_bytes;
    bool has_excess[EXCESS_COUNT];
};

void note_sieve_init(struct note_sieve *sieve, struct note_terms terms);
void note_sieve_free(struct note_sieve *sieve);

// For struct replay_sieve.
bool note_sieve_keeps(struct note_sieve *sieve, struct note *note);
bool note_sieve_keeps_snapshot(struct note_sieve *sieve, struct snapshot *snapshot);

// What has gone for being too much, as the text of a lack; or NULL. The caller frees it.
char *note_sieve_describe_excess(const struct note_sieve *sieve);
