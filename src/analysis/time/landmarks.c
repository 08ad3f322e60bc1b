#include "analysis/time/landmarks.h"

#include "trace/read/note_reader.h"

struct search {
    struct moment moment;
    struct landmarks *found;
};

static int compare_with(struct moment moment, uint64_t position, uint64_t time_ns) {
    return position != moment.end ? compare_u64(position, moment.end)
                                  : compare_u64(time_ns, moment.time_ns);
}

static bool consider_boundary(void *context, const struct note *note, struct error *err) {
    (void)err;
    const struct search *search = context;
    struct landmarks *found = search->found;
    if (note->kind != NOTE_GAME_FRAME)
        return true;
    int order = compare_with(search->moment, note->position, note->time_ns);
    if (order < 0)
        found->previous_game_frame = note->game_frame.number;
    if (order <= 0)
        found->game_frame = note->game_frame.number;
    else if (found->next_game_frame == NO_GAME_FRAME)
        found->next_game_frame = note->game_frame.number;
    return true;
}

static void number(const struct trace *trace, struct numbered_mark *numbered) {
    if (!numbered->mark)
        return;
    for (const struct mark *mark = trace->marks.items; mark <= numbered->mark; mark++)
        if (id_equal(mark->name, numbered->mark->name))
            numbered->occurrence++;
}

bool landmarks_around(const struct trace *trace, struct moment moment, struct landmarks *found,
                      struct error *err) {
    *found = (struct landmarks){.game_frame = NO_GAME_FRAME,
                                .previous_game_frame = NO_GAME_FRAME,
                                .next_game_frame = NO_GAME_FRAME};
    array_each (mark, &trace->marks) {
        int order = compare_with(moment, mark->position, mark->time_ns);
        if (order < 0)
            found->previous_mark.mark = mark;
        else if (order > 0 && !found->next_mark.mark)
            found->next_mark.mark = mark;
    }
    number(trace, &found->previous_mark);
    number(trace, &found->next_mark);
    return notes_each(trace, NOTES_GAME_FRAMES, 0, trace->spans.count, consider_boundary,
                      &(struct search){.moment = moment, .found = found}, err);
}
