#include "trace/write/trim/part.h"

struct trace_part trace_part_between(const struct trace *trace, struct moment from,
                                     struct moment to) {
    to.end = max_u64(to.end, from.end);
    return (struct trace_part){
        .trace = trace,
        .from = from,
        .to = to,
        .first_span = from.end > trace->positions.from ? trace_span_before(trace, from.end - 1) : 0,
        .end_span = min_u64(trace_span_before(trace, to.end) + 2, trace->spans.count)};
}

void trace_part_begin_properties(struct catalog *catalog) {
    catalog_set_property(catalog, PROPERTY_ENDING, ENDING_UNKNOWN, NULL);
    catalog_set_property(catalog, PROPERTY_END_TIME, 0, NULL);
    catalog_set_property(catalog, PROPERTY_UNUSED_SITES, 0, NULL);
    catalog_set_property(catalog, PROPERTY_UNUSED_THREADS, 0, NULL);
}

void trace_part_end_properties(const struct trace_part *part, struct catalog *catalog) {
    const struct trace *trace = part->trace;
    if (part->to.end < trace->positions.to || part->to.time_ns < trace->end_ns)
        catalog_set_property(catalog, PROPERTY_ENDING, ENDING_TRIMMED, NULL);
    else
        catalog->properties[PROPERTY_ENDING] = trace->catalog.properties[PROPERTY_ENDING];
    catalog_set_property(catalog, PROPERTY_END_TIME, part->to.time_ns, NULL);
}
