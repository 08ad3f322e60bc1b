#include "analysis/select/peak.h"
#include "support/checks.h"

static void expect_peak(struct peak actual, struct peak expected) {
    EXPECT_EQUAL(actual.bytes, expected.bytes);
    EXPECT_EQUAL(actual.position, expected.position);
    EXPECT_EQUAL(actual.time_ns, expected.time_ns);
}

static void check_heaps(const struct subject *subject) {
    const struct history *history = subject->history;
    for (size_t id = 1; id < subject->heaps.count; id++) {
        uint32_t heap = subject->heaps.items[id];
        struct amount live = {0};
        array_each (block, &history->blocks)
            if (block->heap == heap && block->death.position == POSITION_NEVER)
                live = (struct amount){live.bytes + block->size, live.count + 1};
        const struct heap_summary *summary = &subject->trace->heaps.items[id];
        EXPECT_EQUAL(summary->live.bytes, live.bytes);
        EXPECT_EQUAL(summary->live.count, live.count);
        expect_peak(summary->peak, history_peak(history, 1u << heap));
    }
}

static void check_marks(const struct subject *subject) {
    const struct trace *trace = subject->trace;
    size_t count = 0;
    array_each (note, &subject->history->notes) {
        if (note->kind != NOTE_MARK)
            continue;
        EXPECT(count < trace->marks.count);
        struct mark mark = trace->marks.items[count++];
        EXPECT_TEXT(catalog_text(&trace->catalog, mark.name), note->text);
        EXPECT_EQUAL(mark.position, note->position);
        EXPECT_EQUAL(mark.time_ns, note->time_ns);
    }
    EXPECT_EQUAL(trace->marks.count, count);
}

static void check_gaps(const struct subject *subject) {
    const struct history *history = subject->history;
    uint64_t lost = history->events_lost_earlier, reported = 0;
    uint64_t uncertain_until = history->has_earlier_gap ? history->positions.from : 0;
    bool has_gap = history->has_earlier_gap;
    array_each (note, &history->notes) {
        if (note->kind != NOTE_GAP)
            continue;
        has_gap = true;
        lost += note->lost_events;
        uncertain_until = note->position;
    }
    array_each (gap, &subject->trace->gaps)
        reported += gap->events;
    EXPECT_EQUAL(reported, lost);
    EXPECT(trace_uncertain_until(subject->trace) >= uncertain_until);
    EXPECT(!has_gap || !trace_is_complete(subject->trace));
}

void check_summary(struct subject *subject) {
    const struct trace *trace = subject->trace;
    const struct history *history = subject->history;
    testing_describe("the summary of %s", trace->path);
    uint64_t births = 0;
    array_each (operation, &history->operations)
        births += !operation->is_death;
    EXPECT_EQUAL(trace->positions.from, history->positions.from);
    EXPECT_EQUAL(trace->positions.to, history->positions.to);
    EXPECT_EQUAL(trace->start_ns, history->start_ns);
    EXPECT_EQUAL(trace->end_ns, history->end_ns);
    EXPECT_EQUAL(trace->events, history_event_count(history));
    EXPECT_EQUAL(trace->allocations, births);
    EXPECT_EQUAL(trace_frees(trace), history->operations.count - births);
    expect_peak(trace->peak, history_peak(history, 0));
    check_heaps(subject);
    check_marks(subject);
    check_gaps(subject);
}

void check_peak(struct subject *subject) {
    unsigned heaps = subject_any_heaps(subject);
    testing_describe("the peak of heaps %#x", heaps);
    CLEANUP(memory_cleanup) bool *listed = subject_list_heaps(subject, heaps);
    struct peak peak;
    struct error err;
    EXPECT_OK(peak_find(subject->trace, listed, &peak, &err), err);
    expect_peak(peak, history_peak(subject->history, heaps));
}
