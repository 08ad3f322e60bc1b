// One page that needs nothing else. web/src/export/payload.ts describes its data.
#include "analysis/lacks/trace_lacks.h"
#include "analysis/objects/snapshot/leaks.h"
#include "analysis/time/growth.h"
#include "base/os/file.h"
#include "base/os/os.h"
#include "base/text/units.h"
#include "engine/json/answers.h"
#include "export/page/page_trees.h"
#include "pages/pages.h"

enum { POINTS = 2000, MOST_SERIES = 8, MOST_FINDINGS = 20, MOST_FRAMES = 40 };
enum { MOST_GAPS = 1000, MOST_WARNINGS = 20 };

struct report {
    const struct export *export;
    struct json_writer json;
    struct page_trees trees;
    struct peak peak;
};

static void write_text(struct json_writer *json, const char *key, const char *text) {
    CLEANUP(memory_cleanup) char *shown = page_text(text);
    json_string(json, key, shown);
}

static void write_gaps(struct json_writer *json, const struct trace *trace) {
    json_begin_array(json, "gaps");
    for (size_t i = 0; i < min_u64(trace->gaps.count, MOST_GAPS); i++) {
        json_begin_object(json, NULL);
        json_seconds(json, "from", trace->gaps.items[i].from_ns);
        // The last one stands for all that are left.
        json_seconds(json, "to",
                     trace->gaps.items[i + 1 < MOST_GAPS ? i : trace->gaps.count - 1].to_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_run(struct report *report) {
    const struct export *export = report->export;
    const struct trace *trace = export->trace;
    struct json_writer *json = &report->json;
    uint64_t started_ns = trace->catalog.properties[PROPERTY_STARTED].number;
    json_begin_object(json, "run");
    write_text(json, "name", path_base_name(trace->path));
    write_text(json, "command", export_title(export));
    write_text(json, "narrowing", export->narrowing);
    json_string(json, "started", started_ns ? format_date(started_ns).text : "");
    json_unsigned(json, "events", trace->events);
    json_unsigned(json, "threads", trace_thread_count(trace));
    json_unsigned(json, "heaps", trace->catalog.heaps.count - 1);
    json_seconds(json, "duration", trace->end_ns - trace->start_ns);
    json_seconds(json, "start", export->from.time_ns);
    json_seconds(json, "end", export->to.time_ns);
    json_seconds(json, "at", export->at.time_ns);
    json_begin_object(json, "peak");
    json_unsigned(json, "bytes", report->peak.bytes);
    json_seconds(json, "time", report->peak.time_ns);
    json_end_object(json);
    write_gaps(json, trace);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < min_u64(export->lacks->count, MOST_WARNINGS); i++)
        json_string(json, NULL, export->lacks->items[i].text);
    json_end_array(json);
    json_end_object(json);
}

static void write_topic(struct report *report, const char *key, const struct tally *tally,
                        enum tree_order order) {
    static const struct axes stacks = {.items = {{.kind = AXIS_HEAP}, {.kind = AXIS_STACK}},
                                       .count = 2},
                             callers = {.items = {{.kind = AXIS_CALLERS}}, .count = 1},
                             lines = {.items = {{.kind = AXIS_LINE}}, .count = 1};
    json_begin_object(&report->json, key);
    page_trees_write(&report->trees, &report->json, "stack", tally, &stacks, order);
    page_trees_write(&report->trees, &report->json, "callers", tally, &callers, order);
    page_trees_write(&report->trees, &report->json, "line", tally, &lines, order);
    json_end_object(&report->json);
}

static bool write_selected(struct report *report, const char *key, struct selection selection,
                           enum tree_order order, struct error *err) {
    CLEANUP(tally_free) struct tally tally = {.keys = KEY_SITE};
    if (!tally_add(&tally, report->export->trace, &selection, err))
        return false;
    write_topic(report, key, &tally, order);
    return true;
}

static bool write_leaks(struct report *report, struct error *err) {
    const struct export *export = report->export;
    const struct snapshot_entry *entry = snapshot_before(export->trace, export->to, err);
    CLEANUP(leaks_free) struct leaks leaks = {.all.keys = KEY_SITE};
    if (!entry)
        return true;
    if (!leaks_find(&leaks, export->trace, entry, &export->filters->selection, NULL, err))
        return false;
    if (export->to.end == export->trace->positions.to)
        lacks_of_final_snapshot(export->lacks, export->trace, entry);
    write_topic(report, "leaked", &leaks.all, ORDER_BY_BYTES);
    return true;
}

static bool write_topics(struct report *report, struct error *err) {
    const struct export *export = report->export;
    struct selection all = export->filters->selection;
    struct selection made = export_selection(export, MEASURE_ALLOCATIONS), temporary = made;
    temporary.only_temporary = true;
    CLEANUP(growth_free) struct growth growth = {0};
    json_begin_object(&report->json, "topics");
    if (!write_selected(report, "peak", selection_live_at(all, report->peak.position),
                        ORDER_BY_BYTES, err) ||
        !write_selected(report, "live", selection_live_at(all, export->to.end), ORDER_BY_BYTES,
                        err) ||
        (export->at.end != export->to.end &&
         !write_selected(report, "moment", selection_live_at(all, export->at.end), ORDER_BY_BYTES,
                         err)) ||
        !write_selected(report, "allocations", made, ORDER_BY_COUNT, err) ||
        !write_selected(report, "temporary", temporary, ORDER_BY_COUNT, err) ||
        !write_leaks(report, err) || !growth_init(&growth, export->trace, KEY_SITE, err) ||
        !growth_find(&growth, export->trace, &all, err))
        return false;
    write_topic(report, "growing", &growth.lasting, ORDER_BY_BYTES);
    json_end_object(&report->json);
    page_trees_write_texts(&report->trees, &report->json, "texts");
    return true;
}

static void write_call(struct report *report, const char *what, uint64_t time_ns,
                       struct stack_id stack) {
    struct namer *namer = report->export->namer;
    const struct catalog *catalog = namer->names.catalog;
    struct json_writer *json = &report->json;
    json_begin_object(json, NULL);
    json_string(json, "what", what);
    json_seconds(json, "time", time_ns);
    json_begin_array(json, "stack");
    for (size_t shown = 0; id_is_set(stack); stack = catalog_stack(catalog, stack)->parent) {
        struct call_slice calls =
            frame_names_calls(&namer->names, catalog_stack(catalog, stack)->frame);
        for (size_t i = 0; i < calls.count && shown < MOST_FRAMES; i++, shown++) {
            json_begin_object(json, NULL);
            write_text(json, "function", namer_text(namer, calls.items[i].name));
            write_text(json, "file", catalog_text(catalog, calls.items[i].file));
            json_unsigned(json, "line", calls.items[i].line);
            json_end_object(json);
        }
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_finding_list(struct report *report, const char *key,
                               const finding_array *findings) {
    const struct trace *trace = report->export->trace;
    struct json_writer *json = &report->json;
    json_begin_array(json, key);
    array_each (finding, findings) {
        const struct block_life *life = &finding->life;
        json_begin_object(json, NULL);
        json_string(json, "description", finding_kind_phrase(finding->kind));
        json_explanation(json, trace, report->export->namer, finding);
        json_address(json, "address", finding->address);
        json_begin_array(json, "calls");
        write_call(report, finding->crash ? "Crashed" : "Called", finding->time_ns, finding->stack);
        if (finding->has_block)
            write_call(report, "The block was allocated", life->block.birth_ns,
                       catalog_site(&trace->catalog, life->block.site)->stack);
        if (finding->has_block && life->death.position != POSITION_NEVER)
            write_call(report, "The block was freed", life->death.time_ns, life->death.stack);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static bool write_findings(struct report *report, struct error *err) {
    const struct trace *trace = report->export->trace;
    struct json_writer *json = &report->json;
    CLEANUP(findings_free) struct findings findings = {0};
    if (!findings_make(&findings, trace, report->export->filters, MOST_FINDINGS, err) ||
        !findings_measure_shortages(&findings, trace, err))
        return false;
    lacks_of_findings(report->export->lacks, findings.unjudged);
    json_bool(json, "findingsJudged", !lacks_bearing_on(report->export->lacks, ASPECT_FINDINGS));
    json_unsigned(json, "findingCount", findings.total);
    write_finding_list(report, "findings", &findings.kept);
    write_finding_list(report, "endedBy", &findings.ending);
    return true;
}

static bool write_resident(struct report *report, struct error *err) {
    const struct export *export = report->export;
    struct json_writer *json = &report->json;
    CLEANUP(residency_free) struct residency residency = {0};
    if (!residency_add(&residency, export->trace, export->filters, export->namer,
                       moment_at_peak(export->trace, report->peak), err))
        return false;
    if (!residency.has_reading)
        return true;
    json_begin_object(json, "rss");
    json_unsigned(json, "resident", residency.resident);
    json_begin_array(json, "parts");
    for (enum resident_part part = 0; part < PART_COUNT; part++) {
        json_begin_object(json, NULL);
        json_string(json, "name", resident_part_name(part));
        json_unsigned(json, "bytes", residency.parts[part]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    return true;
}

static const char *brief_name(struct strings *names, const char *name) {
    CLEANUP(memory_cleanup) char *brief = page_text(name);
    return strings_get(names, strings_add(names, brief));
}

static bool write_timeline(struct report *report, struct error *err) {
    const struct export *export = report->export;
    // A timeline has a series for each heap, and a limit on all their values.
    size_t points = min_u64(POINTS, TIMELINE_MAX_VALUES / (export->trace->catalog.heaps.count + 1));
    struct timeline_request request = {
        .from = export->from, .to = export->to, .points = points, .axis = {.kind = AXIS_HEAP}};
    CLEANUP(timeline_free) struct timeline timeline = {0};
    if (!timeline_make(&timeline, export->trace, export->filters, export->namer, &request, err))
        return false;
    CLEANUP(strings_free) struct strings names = {0};
    array_each (mark, &timeline.marks)
        mark->name = brief_name(&names, mark->name);
    array_each (series, &timeline.series)
        series->name = brief_name(&names, series->name);
    json_timeline(&report->json, "timeline", &timeline, MOST_SERIES);
    return true;
}

bool export_html(const struct export *export, struct destination *out, struct error *err) {
    struct text_stream stream;
    struct report report = {.export = export,
                            .json = {.out = text_stream_open(&stream)},
                            .trees = {.namer = export->namer}};
    json_begin_object(&report.json, NULL);
    bool is_written = export_peak(export, &report.peak, err) && write_topics(&report, err) &&
                      write_timeline(&report, err) && write_findings(&report, err) &&
                      write_resident(&report, err);
    write_run(&report);
    json_end_object(&report.json);
    page_trees_free(&report.trees);
    CLEANUP(memory_cleanup) char *payload = text_stream_close(&stream);
    CLEANUP(memory_cleanup)
    char *title = memory_format("%s - memtrace", path_base_name(export->trace->path));
    if (is_written)
        page_write(out->stream, &PAGE_EXPORT, title, payload, stream.length);
    return is_written;
}
