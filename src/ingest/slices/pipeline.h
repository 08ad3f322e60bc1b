// Takes records to an interpreter by slices of time, with most of the work on other threads.
//
//   copy ──► pair ──► order ──► encode ──► append
//    │     (workers)          (workers)
//    └─► spill, when too many slices wait
//
// One thread owns the pipeline and the interpreter, and does the stages that run in order. It fills
// the open slice, and calls pipeline_step() between whiles. A slice that is small, or not plain
// (pairing.h), goes through the interpreter record by record instead. The trace says the same
// either way.
#pragma once

#include "ingest/records/interpreter.h"
#include "ingest/slices/slice.h"
#include "ingest/slices/stage_times.h"

struct pipeline_options {
    size_t worker_count; // Fewer if other pipelines are busy. With 0, the owner does all the work.
    const char *spill_beside; // The trace's path, borrowed; or NULL to wait instead.
    uint64_t spill_limit_bytes;
    size_t slice_operations; // 0 for as many as a span holds.
};

enum pipeline_problem {
    PIPELINE_IS_SOUND,
    PIPELINE_MET_NONSENSE, // In a record. All before it was taken, and nothing after it will be.
    PIPELINE_LOST_SPILL,   // The scratch file could not be read. The same holds.
};

struct pipeline;

// As many workers as there are cores, less those that are busy with other things.
size_t pipeline_spare_cores(size_t busy_cores);

// The interpreter is borrowed. The pipeline must be destroyed before it and its builder.
struct pipeline *pipeline_create(struct interpreter *interpreter, struct pipeline_options options);
void pipeline_destroy(struct pipeline *pipeline);

// The slice to add records to, with a new batch and room for some operations. Ending the one before
// may have to wait.
struct slice *pipeline_begin_batch(struct pipeline *pipeline, struct slice_batch batch);
struct slice *pipeline_open_slice(struct pipeline *pipeline);
bool pipeline_would_pair_open_slice(const struct pipeline *pipeline);
// How many operations the open slice has room for.
size_t pipeline_room(const struct pipeline *pipeline);
// Ends the open slice, unless it is empty. Returns how many have been ended in all.
uint64_t pipeline_end_slice(struct pipeline *pipeline);

enum pipeline_patience { PIPELINE_GOES_ON, PIPELINE_WAITS };

// Does one piece of the work, of a few milliseconds. False if there was none that it could do.
bool pipeline_step(struct pipeline *pipeline, enum pipeline_patience patience);
// For when more cores have become free. It is shared like the first count.
void pipeline_raise_workers(struct pipeline *pipeline, size_t worker_count);
// Ends the open slice and does all the work.
void pipeline_finish(struct pipeline *pipeline);

// How many slices the interpreter has had.
uint64_t pipeline_slices_taken(const struct pipeline *pipeline);
// Whether the builder has all of the slices that have ended, and its file the paired ones.
bool pipeline_is_idle(const struct pipeline *pipeline);

// `source_offset` is that of the batch with the nonsense, and may be NULL.
enum pipeline_problem pipeline_problem(const struct pipeline *pipeline, uint64_t *source_offset);
struct stage_times pipeline_times(const struct pipeline *pipeline);
