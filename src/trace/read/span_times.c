#include "trace/read/span_times.h"

void span_times_free(struct span_times *times) {
    table_free(&times->table);
}

bool span_times_load(struct span_times *times, const struct trace *trace, size_t span,
                     struct error *err) {
    struct chunk_slice chunks = trace_chunks(trace, CHUNK_TIMES, span, span + 1);
    if (times->loaded_span == span || chunks.count == 0)
        return true;
    times->loaded_span = 0;
    if (!table_load_all(&times->table, trace->source, chunks.items, 1, err))
        return false;
    uint64_t *values = times->table.columns[0].items;
    uint64_t tick_ns = trace->tick_ns, time_ns = trace->spans.items[span].first_ns;
    uint64_t last_ns = trace->spans.items[span].last_ns, most_ticks = (last_ns - time_ns) / tick_ns;
    bool is_sound = true;
    for (size_t row = 0; row < chunks.items->rows; row++) {
        time_ns += values[row] * tick_ns;
        is_sound &= (values[row] <= most_ticks) & (time_ns <= last_ns);
        values[row] = time_ns;
    }
    if (!is_sound)
        return chunk_damaged(chunks.items, err);
    times->ns = values;
    times->loaded_span = span;
    return true;
}
