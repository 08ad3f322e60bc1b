#include "engine/queries/time/timeline.h"

#include "engine/json/answers.h"

enum { USUAL_POINTS = 100 };

static void free_timeline(void *data) {
    struct timeline_answer *found = data;
    timeline_free(&found->timeline);
}

static bool find_timeline(struct answer *answer, struct error *err) {
    struct timeline_answer *found = answer->data;
    const struct request *request = answer->request;
    const struct view *view = answer->view;
    uint64_t points = request->default_points ? request->default_points : USUAL_POINTS;
    struct axes axes;
    if (!request_count(request, OPTION_POINTS, &points, err) ||
        !axes_parse(request_text(request, OPTION_SERIES_BY, "heap"), &axes, err) ||
        !view_moment(view, request_text(request, OPTION_FROM, "start"), &found->asked.from, err) ||
        !view_moment(view, request_text(request, OPTION_TO, "end"), &found->asked.to, err))
        return false;
    if (axes.count > 1)
        return error_usage(err, "a timeline goes by one axis, not %zu", axes.count);
    found->asked.points = points;
    found->asked.axis = axes.items[0];
    return timeline_make(&found->timeline, view->trace, &view->filters, view->namer, &found->asked,
                         err);
}

static bool write_timeline(const struct answer *answer, struct json_writer *json,
                           struct error *err) {
    (void)err;
    const struct timeline_answer *found = answer->data;
    json_timeline(json, NULL, &found->timeline, answer->view->tree.top);
    return true;
}

const struct query TIMELINE_QUERY = {
    .syntax = {.name = "timeline",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(QUERY_OPTIONS, BRANCH_OPTIONS, OPTION_FROM, OPTION_TO,
                                      OPTION_POINTS, OPTION_SERIES_BY)},
    .data_bytes = sizeof(struct timeline_answer),
    .find = find_timeline,
    .write_json = write_timeline,
    .free_data = free_timeline,
};
