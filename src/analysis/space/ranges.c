#include "analysis/space/ranges.h"

#include "trace/read/note_reader.h"

struct replay {
    struct range_state *state;
    struct moment until;
    uint64_t readings, most_readings;
    uint64_t readings_until_next_operation;
};

// Call it for the notes in order: it counts off those that are tied with the moment.
static bool comes_before(struct moment *moment, const struct note *note) {
    if (note->position != moment->end)
        return note->position < moment->end;
    if (note->time_ns != moment->time_ns)
        return note->time_ns < moment->time_ns;
    if (moment->ranges_tied == 0)
        return false;
    moment->ranges_tied--;
    return true;
}

static bool apply(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct replay *replay = context;
    replay->readings_until_next_operation +=
        note->kind == NOTE_RSS_READING && note->position <= replay->until.end;
    if (replay->readings < replay->most_readings && comes_before(&replay->until, note)) {
        range_state_apply(replay->state, note);
        replay->readings += note->kind == NOTE_RSS_READING;
    }
    return true;
}

static bool run(const struct trace *trace, struct replay *replay, struct error *err) {
    // The first span gives the state that the trace starts with.
    struct moment until = replay->until;
    replay->until = (struct moment){.end = POSITION_UNBOUNDED};
    for (size_t span = 0; span < trace->spans.count && replay->readings < replay->most_readings &&
                          trace->spans.items[span].positions.from <= until.end;
         span++) {
        if (!notes_each(trace, NOTES_RANGES, span, span + 1, apply, replay, err))
            return false;
        if (span == 0)
            replay->until = until;
    }
    return true;
}

bool ranges_at(const struct trace *trace, struct moment moment, struct range_state *state,
               uint64_t *reading_count, struct error *err) {
    struct replay replay = {
        .state = state, .until = moment, .readings = 0, .most_readings = UINT64_MAX};
    bool is_read = run(trace, &replay, err);
    // The peak begins with an allocation, whose pages are touched only afterwards.
    bool is_peak = moment.first < moment.end && moment.end == trace->peak.position;
    *reading_count = is_peak ? replay.readings_until_next_operation : replay.readings;
    return is_read;
}

bool ranges_at_reading(const struct trace *trace, uint64_t number, struct range_state *state,
                       struct error *err) {
    return run(
        trace,
        &(struct replay){
            .state = state, .until = moment_at_end(trace), .readings = 0, .most_readings = number},
        err);
}
