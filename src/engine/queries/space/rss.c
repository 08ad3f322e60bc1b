#include "engine/queries/space/rss.h"

#include "engine/json/answers.h"

static void free_rss(void *data) {
    struct rss_answer *rss = data;
    residency_free(&rss->residency);
    free(rss->excess.reason);
}

static bool split_at_moments(struct residency *residency, const struct answer *answer,
                             struct error *err) {
    const struct view *view = answer->view;
    const char *from_text = request_operand(answer->request, 1);
    const char *to_text = request_operand(answer->request, 2);
    struct moment from, to;
    if (!from_text)
        return view_moment_asked(view, &to, err) &&
               residency_add(residency, view->trace, &view->filters, view->namer, to, err);
    if (!to_text || request_has(answer->request, OPTION_AT)) {
        error_usage(err, "`memtrace rss` takes either --at TIME, or both FROM and TO");
        return error_add_hint(err, "usage: memtrace rss TRACE [FROM TO]; add --help for examples");
    }
    return view_moment(view, to_text, &to, err) && view_moment(view, from_text, &from, err) &&
           residency_add(residency, view->trace, &view->filters, view->namer, to, err) &&
           residency_subtract(residency, view->trace, &view->filters, view->namer, from, err);
}

static bool find_rss(struct answer *answer, struct error *err) {
    struct rss_answer *rss = answer->data;
    if (!split_at_moments(&rss->residency, answer, err))
        return false;
    if (rss->residency.has_slack_in_remainder)
        lacks_add(&answer->lacks, LACK_RESIDENCE,
                  "some of malloc's blocks lie in memory that was not recognised as an "
                  "allocator's, so its free pages count as the remainder, not as slack");
    return !request_has(answer->request, OPTION_JSON) ||
           rss_excess_find(&rss->excess, answer->view->trace, answer->view->namer, err);
}

static bool write_rss(const struct answer *answer, struct json_writer *json, struct error *err) {
    (void)err;
    const struct rss_answer *rss = answer->data;
    json_begin_object(json, NULL);
    json_residency_members(json, answer->view->namer, &rss->residency, answer->view->tree);
    json_rss_excess(json, "excess", &rss->excess);
    json_end_object(json);
    return true;
}

const struct query RSS_QUERY = {
    .syntax = {.name = "rss",
               .operands = "TRACE [FROM TO]",
               .least_operands = 1,
               .most_operands = 3,
               .operand_names = {"from", "to"},
               .options = OPTION_LIST(TREE_OPTIONS, OPTION_AT)},
    .data_bytes = sizeof(struct rss_answer),
    .find = find_rss,
    .write_json = write_rss,
    .free_data = free_rss,
    .aspects = ASPECT_RESIDENCE,
    .needs_every_block = true,
};
