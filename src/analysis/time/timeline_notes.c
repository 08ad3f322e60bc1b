#include "analysis/time/timeline_notes.h"

#include "trace/read/note_reader.h"

static bool covers(const struct timeline *timeline, uint64_t time_ns) {
    return time_ns >= timeline->times_ns.items[0] && time_ns <= timeline->end_ns;
}

static bool share_a_step(const struct timeline *timeline, uint64_t a_ns, uint64_t b_ns) {
    return timeline_step_at(timeline, a_ns) == timeline_step_at(timeline, b_ns);
}

static void add_marks(struct timeline *timeline, const struct trace *trace) {
    size_t covered = 0;
    array_each (mark, &trace->marks)
        covered += covers(timeline, mark->time_ns);
    CLEANUP(array_cleanup) u64_array occurrences = {0};
    array_each (mark, &trace->marks) {
        array_extend(&occurrences, mark->name.value + (size_t)1);
        uint64_t occurrence = ++occurrences.items[mark->name.value];
        if (covers(timeline, mark->time_ns) &&
            (covered <= timeline->times_ns.count || !timeline->marks.count ||
             !share_a_step(timeline, array_last(&timeline->marks)->time_ns, mark->time_ns)))
            array_push(&timeline->marks,
                       (struct timeline_mark){.name = catalog_text(&trace->catalog, mark->name),
                                              .time_ns = mark->time_ns,
                                              .occurrence = occurrence});
    }
}

static bool add_finding(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct timeline *timeline = context;
    u64_array *times_ns = &timeline->findings_ns;
    if (note_is_mistake(note) && covers(timeline, note->time_ns) &&
        (!times_ns->count || !share_a_step(timeline, *array_last(times_ns), note->time_ns)))
        array_push(times_ns, note->time_ns);
    return true;
}

struct rss_curve {
    struct timeline *timeline;
    uint64_t level;
};

static void carry_to(const struct rss_curve *curve, size_t step) {
    while (curve->timeline->resident.count <= step)
        array_push(&curve->timeline->resident, curve->level);
}

static bool add_reading(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct rss_curve *curve = context;
    struct timeline *timeline = curve->timeline;
    if (note->kind != NOTE_RSS_READING || note->time_ns > timeline->end_ns)
        return true;
    if (covers(timeline, note->time_ns)) {
        carry_to(curve, timeline_step_at(timeline, note->time_ns));
        *array_last(&timeline->resident) =
            max_u64(*array_last(&timeline->resident), note->rss_reading.resident_bytes);
    }
    curve->level = note->rss_reading.resident_bytes;
    return true;
}

bool timeline_add_notes(struct timeline *timeline, const struct trace *trace, struct error *err) {
    add_marks(timeline, trace);
    struct rss_curve curve = {.timeline = timeline};
    if (!notes_each(trace, NOTES_FINDINGS, 0, trace->spans.count, add_finding, timeline, err) ||
        !notes_each(trace, NOTES_RANGES, 0, trace->spans.count, add_reading, &curve, err))
        return false;
    carry_to(&curve, timeline->times_ns.count - 1);
    return true;
}
