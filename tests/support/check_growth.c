#include "analysis/select/moment.h"
#include "analysis/time/floors.h"
#include "support/checks.h"
#include "support/question.h"

struct plain_site {
    uint64_t live, deaths_in_a_row;
    uint64_t floors[FLOOR_WINDOWS + 1];
};

typedef struct plain_site plain_sites[CAST_HEAPS][CAST_STACKS];

static void begin_window(plain_sites sites, size_t window) {
    for (size_t heap = 0; heap < CAST_HEAPS; heap++) {
        for (struct plain_site *site = sites[heap]; site < sites[heap] + CAST_STACKS; site++) {
            site->floors[window] = site->live;
            if (window)
                site->floors[window - 1] = min_u64(site->floors[window - 1], site->live);
        }
    }
}

static void replay_floors(plain_sites sites, const struct history *history,
                          const struct question *question, const struct floors *floors) {
    array_each (block, &history->blocks)
        if (plain_is_live_at(block, history->positions.from) && question_holds(question, block))
            sites[block->heap][block->stack].live += block->size;
    size_t window = 0;
    begin_window(sites, window);
    array_each (operation, &history->operations) {
        while (window + 1 < FLOOR_WINDOWS &&
               operation->time_ns >= floors_window_start_ns(floors, window + 1))
            begin_window(sites, ++window);
        const struct plain_block *block = operation->block;
        struct plain_site *site = &sites[block->heap][block->stack];
        if (!question_holds(question, block))
            continue;
        if (operation->is_death) {
            site->live -= block->size;
            site->deaths_in_a_row++;
            continue;
        }
        if (site->deaths_in_a_row > 1)
            site->floors[window] = min_u64(site->floors[window], site->live);
        site->live += block->size;
        site->floors[window] = min_u64(site->floors[window], site->live);
        site->deaths_in_a_row = 0;
    }
    while (window < FLOOR_WINDOWS)
        begin_window(sites, ++window);
}

void check_growth(struct subject *subject) {
    const struct trace *trace = subject->trace;
    struct question question = question_with_any_filters(subject);
    testing_describe("the floors of %s", question_text(&question));
    CLEANUP(question_selection_free)
    struct selection selection = question_selection(&question, subject);
    CLEANUP(floors_free)
    struct floors floors = {
        .from = moment_at_start(trace), .to = moment_at_end(trace), .is_exact = true};
    struct error err;
    EXPECT_OK(floors_find(&floors, trace, &selection, &err), err);

    CLEANUP(memory_cleanup) plain_sites *expected = memory_zeroed(1, sizeof *expected);
    CLEANUP(memory_cleanup) plain_sites *actual = memory_zeroed(1, sizeof *actual);
    replay_floors(*expected, subject->history, &question, &floors);
    for_each_id (struct site_id, id, &trace->catalog.sites) {
        const struct site *site = catalog_site(&trace->catalog, id);
        struct site_floors found = floors_of_site(&floors, id);
        for (size_t window = 0; window <= FLOOR_WINDOWS; window++)
            (*actual)[subject->heaps.items[site->heap.value]]
                     [subject->stacks.items[site->stack.value]]
                         .floors[window] += found.in_window[window].bytes;
    }
    for (size_t heap = 0; heap < CAST_HEAPS; heap++)
        for (size_t stack = 0; stack < CAST_STACKS; stack++)
            for (size_t window = 0; window <= FLOOR_WINDOWS; window++)
                EXPECT_EQUAL((*actual)[heap][stack].floors[window],
                             (*expected)[heap][stack].floors[window]);
}
