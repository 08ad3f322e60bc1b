#include "ingest/slices/slice.h"

void slice_free(struct slice *slice) {
    array_free(&slice->words);
    array_free(&slice->runs);
    array_free(&slice->batches);
}

void slice_clear(struct slice *slice) {
    slice->words.count = slice->runs.count = slice->batches.count = 0;
    slice->operations = 0;
    slice->kinds = 0;
}

void slice_begin_batch(struct slice *slice, struct slice_batch batch) {
    batch.first_run = (uint32_t)slice->runs.count;
    array_push(&slice->batches, batch);
}

uint64_t *slice_next_run(struct slice *slice) {
    array_reserve(&slice->words, slice->words.count + POOL_BUFFER_WORDS + SLICE_SPARE_WORDS);
    return slice->words.items + slice->words.count;
}

void slice_add_run(struct slice *slice, const struct ring_run *run) {
    if (!run->word_count)
        return;
    slice_switch_ring(slice, run->ring);
    slice->words.count += run->word_count;
    slice->operations += run->operations;
    slice->kinds |= run->kinds;
}
