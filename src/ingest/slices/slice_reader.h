// Reads a slice's records in their true order.
//
// The runs of a batch are merged through a binary heap, by the stamp of each one's next record. The
// oldest is read on until it passes the next oldest, so a thread that runs alone for a while costs
// no heap operations.
#pragma once

#include "ingest/slices/slice.h"

#include <assert.h>

struct run_cursor {
    uint64_t stamp; // Of `next`.
    const uint64_t *next, *end;
    const uint64_t *ahead; // For a reader that prefetches.
    uint32_t ring;
};

// A zeroed one is ready, and reuses its memory.
struct slice_reader {
    ARRAY(struct run_cursor) heap;
    const struct slice_batch *batch; // That it is in.
};

static inline void slice_reader_free(struct slice_reader *reader) {
    array_free(&reader->heap);
}

static inline struct run_cursor slice_run_cursor(const struct slice *slice, size_t run) {
    const struct slice_run *runs = slice->runs.items;
    size_t end = run + 1 < slice->runs.count ? runs[run + 1].first_word : slice->words.count;
    const uint64_t *first = slice->words.items + runs[run].first_word;
    return (struct run_cursor){.stamp = first[WIRE_STAMP_WORD],
                               .next = first,
                               .ahead = first,
                               .end = slice->words.items + end,
                               .ring = runs[run].ring};
}

static inline uint64_t slice_reader_stamp_at(const struct slice_reader *reader, size_t place) {
    return place < reader->heap.count ? reader->heap.items[place].stamp : UINT64_MAX;
}

static inline void slice_reader_sift_down(struct slice_reader *reader, size_t place) {
    struct run_cursor *heap = reader->heap.items, moving = heap[place];
    for (;;) {
        size_t child = 2 * place + 1;
        child += slice_reader_stamp_at(reader, child + 1) < slice_reader_stamp_at(reader, child);
        if (slice_reader_stamp_at(reader, child) >= moving.stamp)
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = moving;
}

static inline uint64_t slice_batch_time_ns(const struct slice_batch *batch, uint64_t stamp) {
    return batch->is_from_rings ? stamp_clock_time_ns(&batch->clock, stamp) : stamp;
}

// Whether the next record is whole, and can have come from the batch's source.
static inline bool slice_run_has_record(const struct slice_batch *batch,
                                        const struct run_cursor *run) {
    size_t words = wire_header_words(*run->next);
    return words >= WIRE_HEADER_WORDS && words <= (size_t)(run->end - run->next) &&
           (!batch->is_from_rings || wire_may_be_in_ring(wire_header_kind(*run->next)));
}

static inline bool slice_run_goes_on(const struct run_cursor *run, uint64_t last_stamp) {
    return run->end - run->next >= WIRE_HEADER_WORDS && run->next[WIRE_STAMP_WORD] <= last_stamp;
}

// Takes at least one record of the run, and then those up to `last_stamp`. False if one makes no
// sense.
typedef bool run_reader(void *context, const struct slice_batch *batch, struct run_cursor *run,
                        uint64_t last_stamp);

// False as soon as a record makes no sense. It is inlined, and so can `read_run` be.
__attribute__((always_inline)) static inline bool slice_merge(struct slice_reader *reader,
                                                              const struct slice *slice,
                                                              run_reader *read_run, void *context) {
    array_each (batch, &slice->batches) {
        reader->batch = batch;
        reader->heap.count = 0;
        size_t run = batch->first_run;
        size_t end_run =
            batch < array_last(&slice->batches) ? batch[1].first_run : slice->runs.count;
        while (run < end_run || reader->heap.count) {
            // The runs of a batch that is in order come one at a time.
            if (reader->heap.count == 0) {
                for (size_t end = batch->is_from_rings ? end_run : run + 1; run < end; run++)
                    array_push(&reader->heap, slice_run_cursor(slice, run));
                for (size_t place = reader->heap.count / 2; place-- > 0;)
                    slice_reader_sift_down(reader, place);
            }
            assert(reader->heap.count > 0 && reader->heap.items); // There is a run left.
            struct run_cursor *oldest = reader->heap.items;
            uint64_t last_stamp =
                min_u64(slice_reader_stamp_at(reader, 1), slice_reader_stamp_at(reader, 2));
            if (!read_run(context, batch, oldest, last_stamp))
                return false;
            if (oldest->next == oldest->end)
                *oldest = reader->heap.items[--reader->heap.count];
            else if (oldest->end - oldest->next < WIRE_HEADER_WORDS)
                return false;
            else
                oldest->stamp = oldest->next[WIRE_STAMP_WORD];
            slice_reader_sift_down(reader, 0);
        }
    }
    return true;
}

// The same, record by record.
bool slice_read(struct slice_reader *reader, const struct slice *slice, record_sink *sink,
                void *context);
