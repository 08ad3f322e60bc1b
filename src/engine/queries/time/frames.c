#include "engine/queries/time/frames.h"

#include "engine/json/answers.h"

static void free_frames(void *data) {
    struct frames_answer *found = data;
    array_free(&found->frames);
}

static bool find_frames(struct answer *answer, struct error *err) {
    static const char *const orders[] = {[GAME_FRAMES_BY_BYTES] = "bytes",
                                         [GAME_FRAMES_BY_COUNT] = "count",
                                         [GAME_FRAMES_BY_TIME] = "time",
                                         NULL};
    struct frames_answer *found = answer->data;
    const struct view *view = answer->view;
    size_t order = GAME_FRAMES_BY_BYTES;
    if (!request_choice(answer->request, OPTION_SORT_FRAMES, orders, &order, err) ||
        !game_frame_list_make(&found->frames, view->trace, &view->filters.selection,
                              (enum game_frame_order)order, err))
        return false;
    uint64_t rows = view_rows(view), count = found->frames.count;
    found->shown = (struct interval){.from = min_u64(view->skip, count),
                                     .to = rows ? min_u64(rows, count) : count};
    return true;
}

static bool write_frames(const struct answer *answer, struct json_writer *json, struct error *err) {
    (void)err;
    const struct frames_answer *found = answer->data;
    json_frames(json, NULL, &found->frames, found->shown);
    return true;
}

const struct query FRAMES_QUERY = {
    .syntax = {.name = "frames",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(LIST_OPTIONS, OPTION_SORT_FRAMES)},
    .data_bytes = sizeof(struct frames_answer),
    .find = find_frames,
    .write_json = write_frames,
    .free_data = free_frames,
};
