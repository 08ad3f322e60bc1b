#include "support/plain_moment.h"

#include "base/os/clock.h"
#include "support/run_writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

PRINTF_FORMAT(2, 3)
static struct plain_moment typed(struct moment moment, const char *format, ...) {
    struct plain_moment result = {.moment = moment};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static struct plain_moment pick_time(struct subject *subject) {
    const struct history *history = subject->history;
    struct random *random = &subject->random;
    uint64_t time_ns = random_between(random, history->start_ns, history->end_ns);
    uint64_t index = subject_any_position(subject) - history->positions.from;
    if (index < history->operations.count && !random_one_in(random, 3))
        time_ns = history->operations.items[index].time_ns;
    struct moment moment = {history->positions.from, history->positions.from, time_ns};
    array_each (operation, &history->operations) {
        moment.first += operation->time_ns < time_ns;
        moment.end += operation->time_ns <= time_ns;
    }
    uint64_t seconds = time_ns / NS_PER_SECOND, rest_ns = time_ns % NS_PER_SECOND;
    if (random_one_in(random, 2))
        return typed(moment, "%" PRIu64 ".%09" PRIu64, seconds, rest_ns);
    if (random_one_in(random, 2))
        return typed(moment, "%" PRIu64 "ns", time_ns);
    char date[32];
    time_t whole = (time_t)(RUN_STARTED_SECONDS + seconds);
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&whole, &(struct tm){0}));
    return typed(moment, "%s.%09" PRIu64 "Z", date, rest_ns);
}

static bool is_realloc_death(const struct plain_operation *operation) {
    return operation->is_death && operation->block->death.cause == DEATH_BY_REALLOC;
}

static struct plain_moment pick_event(struct subject *subject) {
    const struct history *history = subject->history;
    const struct plain_operation *operations = history->operations.items;
    uint64_t from = history->positions.from, number = 0;
    for (uint64_t position = subject_any_position(subject); position > from; position--)
        number += plain_is_event(&operations[position - from - 1]);
    if (number == 0)
        return typed((struct moment){from, from, history->start_ns}, "event:0");
    uint64_t end = history_after_event(history, number), first = end - 1;
    while (first > from && is_realloc_death(&operations[first - from - 1]))
        first--;
    return typed((struct moment){first, end, operations[end - from - 1].time_ns}, "event:%" PRIu64,
                 number);
}

static struct plain_moment pick_note(struct subject *subject) {
    const struct history *history = subject->history;
    if (history->notes.count == 0)
        return pick_event(subject);
    const struct plain_note *note =
        &history->notes.items[random_below(&subject->random, history->notes.count)];
    struct moment moment = {note->position, note->position, note->time_ns};
    if (note->kind == NOTE_GAME_FRAME)
        return typed(moment, "frame:%" PRIu64, note->game_frame);
    if (note->kind != NOTE_MARK)
        return pick_event(subject);
    size_t occurrence = 1;
    for (const struct plain_note *earlier = history->notes.items; earlier < note; earlier++)
        occurrence += earlier->kind == NOTE_MARK && strcmp(earlier->text, note->text) == 0;
    bool is_ambiguous = strcmp(note->text, "end") == 0 || strcmp(note->text, "2.5") == 0;
    const char *prefix = is_ambiguous || random_one_in(&subject->random, 2) ? "mark:" : "";
    if (occurrence == 1 && random_one_in(&subject->random, 2))
        return typed(moment, "%s%s", prefix, note->text);
    return typed(moment, "%s%s#%zu", prefix, note->text, occurrence);
}

struct plain_moment plain_moment_pick(struct subject *subject, unsigned heaps) {
    const struct history *history = subject->history;
    struct interval all = history->positions;
    uint64_t kind = random_below(&subject->random, 14);
    if (kind == 0)
        return typed((struct moment){all.from, all.from, history->start_ns}, "start");
    if (kind == 1)
        return typed((struct moment){all.to, all.to, history->end_ns}, "end");
    if (kind == 2) {
        struct peak peak = history_peak(history, heaps);
        uint64_t first = peak.position > all.from ? peak.position - 1 : all.from;
        return typed((struct moment){first, peak.position, peak.time_ns}, "peak");
    }
    return kind < 7 ? pick_time(subject) : kind < 10 ? pick_event(subject) : pick_note(subject);
}

void plain_moment_pick_pair(struct subject *subject, unsigned heaps, struct plain_moment pair[2]) {
    do {
        pair[0] = plain_moment_pick(subject, heaps);
        pair[1] = plain_moment_pick(subject, heaps);
    } while (pair[0].moment.first > pair[1].moment.end ||
             pair[0].moment.time_ns > pair[1].moment.time_ns);
}
