#include "ingest/slices/slice_reader.h"

struct bound_sink {
    record_sink *sink;
    void *context;
};

static bool read_run(void *context, const struct slice_batch *batch, struct run_cursor *run,
                     uint64_t last_stamp) {
    const struct bound_sink *bound = context;
    do {
        const uint64_t *record = run->next;
        if (UNLIKELY(!slice_run_has_record(batch, run)) ||
            !bound->sink(bound->context, run->ring, record[0], record + WIRE_HEADER_WORDS,
                         slice_batch_time_ns(batch, record[WIRE_STAMP_WORD])))
            return false;
        run->next += wire_header_words(record[0]);
    } while (slice_run_goes_on(run, last_stamp));
    return true;
}

bool slice_read(struct slice_reader *reader, const struct slice *slice, record_sink *sink,
                void *context) {
    return slice_merge(reader, slice, read_run,
                       &(struct bound_sink){.sink = sink, .context = context});
}
