// `memtrace timeline`.
#include "base/text/units.h"
#include "cli/commands/query/group.h"
#include "cli/query.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"
#include "engine/json/answers.h"

#include <string.h>

enum {
    JSON_POINTS = 100,
    CHART_ROWS = 10,
    MARGIN_COLUMNS = 11,
    DEFAULT_COLUMNS = 80,
    TEXT_SERIES = 8
};
enum { WIDEST_CHART = 160, NARROWEST_CHART = 30, EIGHTHS = 8 };

// Draws the slice of a chart that is `row` rows above its bottom.
static void print_bars(const struct series *series, size_t points, size_t row, size_t rows) {
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    fputs(terminal_style(stdout, STYLE_ACCENT), stdout);
    for (size_t step = 0; step < points; step++) {
        // Rounded up, so that anything live shows.
        __uint128_t scaled = (__uint128_t)series->bytes[step] * rows * EIGHTHS;
        size_t height = scaled ? (size_t)((scaled - 1) / series->peak) + 1 : 0;
        fputs(bars[min_u64(height - min_u64(row * EIGHTHS, height), EIGHTHS)], stdout);
    }
    printf("%s\n", terminal_style(stdout, STYLE_PLAIN));
}

static void print_axis(const struct trace *trace, const struct timeline_request *request) {
    CLEANUP(memory_cleanup) bool *has_mark = memory_zeroed(request->points, sizeof(bool));
    uint64_t from_ns = request->from.time_ns, duration_ns = request->to.time_ns - from_ns;
    array_each (mark, &trace->marks)
        if (mark->time_ns - from_ns <= duration_ns)
            has_mark[(__uint128_t)(mark->time_ns - from_ns) * request->points / (duration_ns + 1)] =
                true;
    printf("%*s└", MARGIN_COLUMNS - 1, "0 B ");
    for (size_t step = 0; step < request->points; step++)
        fputs(has_mark[step] ? "┴" : "─", stdout);
    struct short_text from = format_seconds(from_ns), to = format_seconds(request->to.time_ns);
    int room = (int)request->points - (int)strlen(from.text) - 1;
    printf("\n%*s%s %*s\n", MARGIN_COLUMNS, "", from.text, room > 0 ? room : 0, to.text);
}

static void print_chart(const struct query *query, const struct timeline *timeline,
                        const struct timeline_request *request) {
    const struct series *total = &timeline->series.items[0];
    for (size_t row = CHART_ROWS; row-- > 0;) {
        bool is_top = row == CHART_ROWS - 1;
        printf("%*s %s", MARGIN_COLUMNS - 2, is_top ? format_size(total->peak).text : "",
               is_top ? "┤" : "│");
        print_bars(total, request->points, row, CHART_ROWS);
    }
    print_axis(query->trace, request);

    size_t count = timeline->series.count - 1;
    if (count == 1 && request->axis.kind == AXIS_HEAP)
        return;
    uint64_t top = query_top(query, TEXT_SERIES);
    size_t shown = top ? min_u64(top, count) : count;
    for (const struct series *series = total + 1; series <= total + shown; series++) {
        printf("%*s", MARGIN_COLUMNS, "");
        text_print_call(text_node_name(series->name), "", 0,
                        max_u64(request->points, NARROWEST_CHART));
        printf("\n%*s │", MARGIN_COLUMNS - 2, format_size(series->peak).text);
        print_bars(series, request->points, 0, 1);
    }
    if (count > shown)
        printf("… %s more; --top N shows N, and --top 0 all.\n", format_count(count - shown).text);
}

bool command_timeline(struct query *query, struct error *err) {
    const struct arguments *arguments = query->arguments;
    size_t width = terminal_width();
    width = min_u64(max_u64(width ? width : DEFAULT_COLUMNS, NARROWEST_CHART), WIDEST_CHART);
    uint64_t points = query->is_json ? JSON_POINTS : width - MARGIN_COLUMNS - 1;
    struct timeline_request request;
    struct axes axes;
    if (!arguments_count(arguments, OPTION_POINTS, &points, err) ||
        !axes_parse(arguments_text(arguments, OPTION_SERIES_BY, "heap"), &axes, err) ||
        !query_moment(query, arguments_text(arguments, OPTION_FROM, "start"), &request.from, err) ||
        !query_moment(query, arguments_text(arguments, OPTION_TO, "end"), &request.to, err))
        return false;
    if (axes.count > 1)
        return error_usage(err, "a timeline goes by one axis, not %zu", axes.count);
    request.points = points;
    request.axis = axes.items[0];
    CLEANUP(timeline_free) struct timeline timeline = {0};
    if (!timeline_make(&timeline, query->trace, &query->filters, &query->namer, &request, err))
        return false;
    if (query->is_json)
        json_timeline(&query->json, NULL, &timeline, query->tree.top);
    else
        print_chart(query, &timeline, &request);
    return true;
}
