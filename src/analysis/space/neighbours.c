#include "analysis/space/neighbours.h"

#include "analysis/space/layout.h"
#include "trace/read/note_reader.h"
#include "wire/linux/glibc_layout.h"

enum { LONGEST_GUESSED_GAP = 1 << 20 };

struct survey {
    struct range_map *areas;
    struct range of_break;
};

static bool add_area(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct survey *survey = context;
    if (note->kind != NOTE_RESIDENT)
        return true;
    struct resident_note pages = note->resident;
    if (pages.residence == RESIDENT_IN_ARENA)
        range_map_set(survey->areas, range_of(pages.address - pages.address % GLIBC_HEAP_BYTES,
                                              GLIBC_HEAP_BYTES, 0));
    if (pages.residence == RESIDENT_IN_BREAK) {
        survey->of_break.start = min_u64(survey->of_break.start, pages.address);
        survey->of_break.end =
            max_u64(survey->of_break.end, add_saturating(pages.address, pages.size));
    }
    return true;
}

bool neighbours_init(struct neighbours *neighbours, const struct trace *trace,
                     const struct range_state *ranges, struct error *err) {
    *neighbours = (struct neighbours){.mappings = &ranges->mappings};
    struct survey survey = {.areas = &neighbours->areas, .of_break = {.start = UINT64_MAX}};
    if (!notes_each(trace, NOTES_RANGES, 0, trace->spans.count, add_area, &survey, err))
        return false;
    range_map_set(&neighbours->areas, survey.of_break);
    return true;
}

void neighbours_free(struct neighbours *neighbours) {
    range_map_free(&neighbours->areas);
}

static bool holds_both(const struct range_map *map, struct range lower, struct range upper) {
    const struct range *holder = range_map_at(map, lower.start);
    return holder && upper.start < holder->end;
}

bool neighbours_share_range(const struct neighbours *neighbours, bool is_malloc, struct range lower,
                            struct range upper) {
    if (upper.start < page_end_of_block(lower.start, lower.end))
        return true;
    if ((is_malloc && holds_both(&neighbours->areas, lower, upper)) ||
        holds_both(neighbours->mappings, lower, upper))
        return true;
    bool may_be_alone = is_malloc && max_u64(lower.end - lower.start, upper.end - upper.start) >=
                                         GLIBC_LEAST_MAPPED_BLOCK_BYTES;
    return upper.start - lower.end <=
           (may_be_alone ? PAGE_BYTES + PAGE_BYTES / 2 : LONGEST_GUESSED_GAP);
}
