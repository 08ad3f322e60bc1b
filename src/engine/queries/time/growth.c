#include "engine/queries/time/growth.h"

#include "engine/json/answers.h"

static void free_growth(void *data) {
    growth_free(data);
}

// Naming the start or the end is the same as leaving it out.
static bool read_end(const struct view *view, enum option option, struct moment of_run,
                     struct moment *end, struct error *err) {
    struct moment asked;
    if (!request_has(view->request, option))
        return true;
    if (!view_moment(view, request_text(view->request, option, NULL), &asked, err))
        return false;
    if (asked.time_ns != of_run.time_ns)
        *end = asked;
    return true;
}

static bool find_growth(struct answer *answer, struct error *err) {
    struct growth *growth = answer->data;
    const struct view *view = answer->view;
    struct moment start = moment_at_start(view->trace), end = moment_at_end(view->trace);
    if (!growth_init(growth, view->trace, axes_keys(&view->axes), err) ||
        !read_end(view, OPTION_FROM, start, &growth->from, err) ||
        !read_end(view, OPTION_TO, end, &growth->to, err))
        return false;
    // One end may have been asked for within the silence that the other leaves out.
    if (growth->to.time_ns < growth->from.time_ns && growth->to.end == end.end)
        growth->to = end;
    if (growth->to.time_ns < growth->from.time_ns && growth->from.first == start.first)
        growth->from = start;
    return moment_check_order(growth->from, growth->to, err) &&
           growth_find(growth, view->trace, &view->filters.selection, err);
}

static bool write_growth(const struct answer *answer, struct json_writer *json, struct error *err) {
    (void)err;
    json_growth(json, NULL, answer->view->namer, answer->data, answer->view->tree);
    return true;
}

const struct query GROWTH_QUERY = {
    .syntax = {.name = "growth",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(TREE_OPTIONS, OPTION_FROM, OPTION_TO)},
    .data_bytes = sizeof(struct growth),
    .find = find_growth,
    .write_json = write_growth,
    .free_data = free_growth,
};
