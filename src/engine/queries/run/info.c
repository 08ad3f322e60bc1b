#include "engine/queries/run/info.h"

static void free_info(void *data) {
    struct info_answer *info = data;
    array_free(&info->modules);
}

static bool find_info(struct answer *answer, struct error *err) {
    struct info_answer *info = answer->data;
    return !request_has(answer->request, OPTION_JSON) ||
           module_list_read(answer->view->trace, &info->modules, err);
}

static bool write_info(const struct answer *answer, struct json_writer *json, struct error *err) {
    (void)err;
    const struct info_answer *info = answer->data;
    struct trace shown = *answer->view->trace;
    if (answer->view->tree.top)
        shown.marks.count = (size_t)min_u64(shown.marks.count, answer->view->tree.top);
    json_info(json, NULL, &shown, &info->modules, &answer->lacks);
    return true;
}

const struct query INFO_QUERY = {
    .syntax = {.name = "info",
               .operands = "TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(OPTION_JSON, OPTION_TOP, OPTION_QUICK)},
    .data_bytes = sizeof(struct info_answer),
    .find = find_info,
    .write_json = write_info,
    .free_data = free_info,
    .aspects = ASPECTS_ALL,
    .checks_whole_file = true,
};
