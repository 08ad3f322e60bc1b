#include "support/sample.h"

#include "support/run_writer.h"
#include "support/scratch.h"

void sample_make(struct sample *sample, uint64_t seed, size_t call_count) {
    const char *path = scratch_path("sample.memtrace");
    run_generate(&sample->run, seed, call_count);
    history_replay(&sample->history, &sample->run);
    run_write(&sample->run, path);
    // One way of opening reads the directories, and the other walks the chunks.
    sample->trace = subject_open_trace(path, seed % 3 == 2 ? TRACE_CHECK_ALL : TRACE_CHECK_AS_READ);
    subject_init(&sample->subject, sample->trace, &sample->history, seed);
}

void sample_free(struct sample *sample) {
    subject_free(&sample->subject);
    trace_close(sample->trace);
    history_free(&sample->history);
    run_free(&sample->run);
}

uint64_t sample_count_notes(const struct trace *trace, size_t end_span) {
    uint64_t count = 0;
    for (enum chunk_type type = CHUNK_NOTES; type <= CHUNK_RANGES; type++)
        array_each (chunk, &trace->chunks.by_type[type])
            count += chunk->span >= 1 && chunk->span < end_span ? chunk->rows : 0;
    return count;
}
