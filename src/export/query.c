#include "export/query.h"

#include "base/os/os.h"
#include "engine/request/analysis_options.h"
#include "export/formats.h"

static void free_export(void *data) {
    struct export_answer *found = data;
    free(found->narrowing);
}

// Each of --at and --to stands in for the other. Only a page shows more than it ends at.
static bool read_times(struct export *export, const struct export_format *format,
                       const struct view *view, struct error *err) {
    const char *from = request_text(view->request, OPTION_FROM, "start");
    const char *at = request_text(view->request, OPTION_AT, NULL);
    const char *to =
        request_text(view->request, OPTION_TO, at && format->write != export_html ? at : "end");
    return view_moment(view, from, &export->from, err) && view_moment(view, to, &export->to, err) &&
           view_moment(view, at ? at : to, &export->at, err) &&
           moment_check_order(export->from, export->at, err) &&
           moment_check_order(export->at, export->to, err);
}

// The caller frees it.
static char *narrowing_flags(const struct request *request) {
    option_list narrowing = OPTION_LIST(FILTER_OPTIONS, OPTION_AT, OPTION_FROM, OPTION_TO);
    struct text_stream text;
    FILE *out = text_stream_open(&text);
    const char *separator = "";
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (!options_include(narrowing, option))
            continue;
        array_each (value, &request->values[option]) {
            fprintf(out, "%s--%s%s%s", separator, OPTIONS[option].name, **value ? " " : "", *value);
            separator = " ";
        }
    }
    return text_stream_close(&text);
}

static bool find_export(struct answer *answer, struct error *err) {
    struct export_answer *found = answer->data;
    const struct view *view = answer->view;
    found->narrowing = narrowing_flags(answer->request);
    found->export = (struct export){.trace = view->trace,
                                    .filters = &view->filters,
                                    .namer = view->namer,
                                    .lacks = &answer->lacks,
                                    .axes = view_has_grouping(view) ? &view->axes : NULL,
                                    .has_own_moment = request_has(answer->request, OPTION_AT),
                                    .hidden = answer->request->values[OPTION_HIDE],
                                    .narrowing = found->narrowing};
    const struct export_format *format = export_format_choose(answer->request, err);
    return format && request_measure(answer->request, &found->export.measure, err) &&
           read_times(&found->export, format, view, err);
}

const struct query EXPORT_QUERY = {
    .syntax = {.name = "export",
               .operands = "TRACE...",
               .least_operands = 1,
               .most_operands = ANY_NUMBER,
               .options = OPTION_LIST(FILTER_OPTIONS, OPTION_FORMAT, OPTION_EXPORT_OUTPUT,
                                      OPTION_AT, OPTION_FROM, OPTION_TO, OPTION_MEASURE, OPTION_BY,
                                      OPTION_PERSPECTIVE, OPTION_RUN, OPTION_BUILD, OPTION_QUIET)},
    .data_bytes = sizeof(struct export_answer),
    .find = find_export,
    .free_data = free_export,
    .aspects = ASPECTS_ALL,
    .checks_whole_file = true,
};
