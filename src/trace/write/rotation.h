// The files that a builder writes to: one, or for a flight recorder two.
//
// To bound the disk used, a second file starts beside the first, from the blocks live at that
// point, and gets every later span too. When the two fill the budget, the second takes the first's
// name. So the name always holds a whole trace of the recent past, and nothing is copied.
//
// The second file starts when the first has a third of the budget. Both then grow alike, so at the
// change the first has about two thirds and the second one third, and the next file starts at once.
// The trace therefore holds from one to two thirds of the budget.
#pragma once

#include "trace/write/disk_budget.h"
#include "trace/write/file/writer.h"
#include "trace/write/output_file.h"

struct rotation {
    const struct writer_source *source;
    uint64_t keep_bytes;        // 0 keeps all. It is raised when it cannot hold the live blocks.
    uint64_t least_bytes;       // What holds them.
    struct disk_budget *budget; // Unless it is NULL, `keep_bytes` is whatever this allows just now.
    struct disk_claim claim;
    bool has_stopped;
    struct output_file *file;
    struct trace_writer *writer;
    struct output_file next_file;
    struct trace_writer *next_writer;
    uint64_t largest_span_bytes;
};

void rotation_init(struct rotation *files, struct output_file *file,
                   const struct writer_source *source, uint64_t keep_bytes);
void rotation_free(struct rotation *files);

bool rotation_wants_next_file(const struct rotation *files);
bool rotation_start_file(struct rotation *files, const struct span_buffer *first_span,
                         struct error *err);
bool rotation_put_span(struct rotation *files, const struct span_buffer *span, struct error *err);
bool rotation_put_definitions(struct rotation *files, struct error *err);
// Once the first file has started. The caller has added it to the budget's writers.
void rotation_share_budget(struct rotation *files, struct disk_budget *budget);
// No more events will come, so it gives back the room that it held for them.
void rotation_stop(struct rotation *files);
bool rotation_finish(struct rotation *files, struct error *err);

// These tell each file of a change in the catalog: see definition_writer.h.
void rotation_frame_resolved(struct rotation *files, struct frame_id frame);
void rotation_thread_renamed(struct rotation *files, struct thread_id thread);
void rotation_forget_thread(struct rotation *files, struct thread_id thread);
