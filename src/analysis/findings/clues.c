#include "analysis/findings/clues.h"

bool clue_is_dangling(const struct clue *clue) {
    const struct block_life *freed = clue_suspect(clue, SUSPECT_FREED),
                            *live = clue_suspect(clue, SUSPECT_LIVE);
    return freed && (!live || live->block.birth < freed->block.birth);
}

bool clue_is_reused(const struct clue *clue) {
    const struct block_life *freed = clue_suspect(clue, SUSPECT_FREED);
    return freed && !clue_is_dangling(clue) && freed->block.address == clue->address &&
           !id_equal(freed->block.site, clue->suspects[SUSPECT_LIVE].block.site);
}
