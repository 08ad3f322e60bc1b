// Encodes the operations of a paired span: its times, its three tables of blocks, and its changes
// by site. Only giving them the file's ids needs the writer. The rest is a job for any thread.
#pragma once

#include "trace/write/file/checkpoint_writer.h"
#include "trace/write/file/site_writer.h"
#include "trace/write/paired_span.h"

// The file's ids for an origin.
struct file_ids {
    uint32_t site, stack, thread, scope;
};

// The same for an older block.
struct birth_ids {
    uint32_t site, thread, scope;
};

// Of the blocks that are born in the span.
struct origin_sums {
    struct amount made, temporary;
};

struct span_encoder {
    struct worker_job job;
    struct paired_span *span; // Only read, since under --keep another file gets it too.
    uint64_t position;
    struct chunk_writer chunks;     // Apart from the file. The writer may put others there first.
    uint64_t summary[SPAN_COLUMNS]; // The job fills in the addresses and the oldest birth.
    site_change_array changes;
    struct checkpoint_piece piece; // The writer may fill it, for the job to encode.

    ARRAY(struct file_ids) origins;
    ARRAY(struct birth_ids) older_ids;
    ARRAY(struct origin_sums) sums; // By origin.
    uint32_t last_site;             // Of the file, so far.
    u32_array change_of_site;       // 1 + its index in `changes`, or 0.
    struct birth_order order;
    struct block_writer blocks;
};

// For the file that `blocks` writes to.
struct span_encoder *span_encoder_create(const struct block_writer *blocks);
void span_encoder_destroy(struct span_encoder *encoder);

// After this, the job is ready to run.
void span_encoder_prepare(struct span_encoder *encoder, struct paired_span *span, uint64_t position,
                          struct definition_writer *definitions);
