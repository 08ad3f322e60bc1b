#include "engine/queries/time/growth.h"

#include "engine/json/answers.h"

static void free_growth(void *data) {
    growth_free(data);
}

static bool find_growth(struct answer *answer, struct error *err) {
    struct growth *growth = answer->data;
    const struct view *view = answer->view;
    struct moment_range range;
    return view_moment(view, request_text(view->request, OPTION_FROM, "start"), &range.from, err) &&
           view_moment(view, request_text(view->request, OPTION_TO, "end"), &range.to, err) &&
           growth_init(growth, view->trace, axes_keys(&view->axes), err) &&
           growth_set_range(growth, view->trace, range, err) &&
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
