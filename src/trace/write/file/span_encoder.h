// Encodes the operations of a paired span: its times, its three tables of blocks, and its changes
// by site. Only giving them the file's ids needs the writer. The rest is a job for any thread.
#pragma once

#include "trace/write/file/checkpoint_writer.h"
#include "trace/write/file/site_writer.h"
#include "trace/write/paired_span.h"

// The file's ids for an origin, or for the birth of an older block.
struct file_ids {
    uint32_t site, stack, thread, scope;
};

struct span_encoder {
    struct worker_job job;
    struct paired_span *span;
    uint64_t position;
    struct chunk_writer chunks;     // Apart from the file. The writer may put others there first.
    uint64_t summary[SPAN_COLUMNS]; // The job fills in the addresses and the oldest birth.
    site_change_array changes;
    struct checkpoint_piece piece; // The writer may fill it, for the job to encode.

    ARRAY(struct file_ids) origins, older_blocks;
    u32_array change_of_origin; // Its index in `changes`.
    struct map change_of_site;  // 1 + that.
    struct birth_order order;
    struct block_writer blocks;
};

// For the file that `blocks` writes to.
struct span_encoder *span_encoder_create(const struct block_writer *blocks);
void span_encoder_destroy(struct span_encoder *encoder);

// After this, the job is ready to run.
void span_encoder_prepare(struct span_encoder *encoder, struct paired_span *span, uint64_t position,
                          struct definition_writer *definitions);
