#include "engine/queries/time/moment.h"

#include "engine/json/answers.h"

static bool find_moment(struct answer *answer, struct error *err) {
    struct moment_answer *moment = answer->data;
    return view_moment_asked(answer->view, &moment->at, err) &&
           landmarks_around(answer->view->trace, moment->at, &moment->around, err);
}

static bool write_moment(const struct answer *answer, struct json_writer *json, struct error *err) {
    (void)err;
    const struct moment_answer *moment = answer->data;
    json_landmarks(json, NULL, &answer->view->trace->catalog, moment->at, &moment->around);
    return true;
}

const struct query MOMENT_QUERY = {
    .syntax = {.name = "moment",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(OPTION_JSON, OPTION_AT, OPTION_HEAP)},
    .data_bytes = sizeof(struct moment_answer),
    .find = find_moment,
    .write_json = write_moment,
    .follows_cursor = true,
};
