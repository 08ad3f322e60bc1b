#include "trace/write/rotation.h"

#include "base/os/file.h"

// The budget must hold this many starting points, or files would rotate with no history in them.
enum { MIN_STARTS_PER_BUDGET = 4 };
// Room for the next span, which goes to both files and may be twice as large as any so far.
enum { SPANS_OF_MARGIN = 4 };

void rotation_init(struct rotation *files, struct output_file *file,
                   const struct writer_source *source, uint64_t keep_bytes) {
    *files = (struct rotation){.source = source, .keep_bytes = keep_bytes, .file = file};
}

static void drop_next_file(struct rotation *files) {
    trace_writer_destroy(TAKE(files->next_writer));
    output_file_cleanup(&files->next_file);
}

void rotation_free(struct rotation *files) {
    trace_writer_destroy(TAKE(files->writer));
    drop_next_file(files);
}

static bool cannot_write(const struct output_file *file, struct error *err) {
    error_add_context(err, "%s", file->path);
    return error_add_hint(err, "make room, choose another place with -o, or bound the size with "
                               "--keep; what was written so far can be read");
}

static uint64_t used_bytes(const struct rotation *files) {
    return trace_writer_size(files->writer) +
           (files->next_writer ? trace_writer_size(files->next_writer) : 0);
}

static uint64_t expected_bytes(const struct rotation *files) {
    return used_bytes(files) + SPANS_OF_MARGIN * files->largest_span_bytes;
}

// After each change of size.
static void update_bound(struct rotation *files) {
    if (files->budget) {
        struct disk_claim wanted = {.used_bytes = used_bytes(files),
                                    .claimed_bytes = expected_bytes(files)};
        files->keep_bytes = max_u64(disk_budget_claim(files->budget, &files->claim, wanted), 1);
    }
    if (files->keep_bytes)
        files->keep_bytes = max_u64(files->keep_bytes, files->least_bytes);
}

bool rotation_wants_next_file(const struct rotation *files) {
    return files->keep_bytes && !files->next_writer && !files->has_stopped &&
           trace_writer_size(files->writer) >= files->keep_bytes / 3;
}

bool rotation_start_file(struct rotation *files, const struct span_buffer *first_span,
                         struct error *err) {
    if (!files->writer) {
        if (!output_file_begin(files->file, err))
            return false;
        files->writer = trace_writer_create(files->file->fd, files->source);
        if (!trace_writer_put_span(files->writer, first_span, err))
            return cannot_write(files->file, err);
        update_bound(files);
        return true;
    }
    CLEANUP(memory_cleanup) char *stem = memory_format("%s.next", files->file->path);
    if (!output_file_create_unique(&files->next_file, stem, err))
        return false;
    files->next_writer = trace_writer_create(files->next_file.fd, files->source);
    if (!trace_writer_put_span(files->next_writer, first_span, err))
        return cannot_write(&files->next_file, err);
    files->least_bytes =
        max_u64(files->least_bytes, MIN_STARTS_PER_BUDGET * trace_writer_size(files->next_writer));
    update_bound(files);
    return true;
}

static bool rotate(struct rotation *files, struct error *err) {
    // If somebody has deleted it, another starts.
    if (!file_is_at(files->next_file.fd, files->next_file.path)) {
        files->next_file.is_new = false;
        drop_next_file(files);
        return true;
    }
    if (!output_file_replace(files->file, &files->next_file, err))
        return false;
    trace_writer_destroy(files->writer);
    files->writer = TAKE(files->next_writer);
    files->largest_span_bytes /= 2; // So that one huge span is forgotten in time.
    return true;
}

static bool stay_in_bound(struct rotation *files, struct error *err) {
    update_bound(files);
    if (!files->next_writer || expected_bytes(files) < files->keep_bytes)
        return true;
    if (!rotate(files, err))
        return false;
    update_bound(files);
    return true;
}

bool rotation_put_span(struct rotation *files, const struct span_buffer *span, struct error *err) {
    uint64_t size_before = trace_writer_size(files->writer);
    if (!trace_writer_put_span(files->writer, span, err))
        return cannot_write(files->file, err);
    uint64_t size = trace_writer_size(files->writer);
    files->largest_span_bytes = max_u64(files->largest_span_bytes, size - size_before);
    if (files->next_writer && !trace_writer_put_span(files->next_writer, span, err))
        return cannot_write(&files->next_file, err);
    return stay_in_bound(files, err);
}

bool rotation_put_definitions(struct rotation *files, struct error *err) {
    if (!trace_writer_put_definitions(files->writer, err))
        return cannot_write(files->file, err);
    if (files->next_writer && !trace_writer_put_definitions(files->next_writer, err))
        return cannot_write(&files->next_file, err);
    return stay_in_bound(files, err);
}

void rotation_share_budget(struct rotation *files, struct disk_budget *budget) {
    files->budget = budget;
    update_bound(files);
}

void rotation_stop(struct rotation *files) {
    drop_next_file(files);
    files->has_stopped = true;
    files->largest_span_bytes = 0;
    update_bound(files);
}

bool rotation_finish(struct rotation *files, struct error *err) {
    drop_next_file(files);
    if (!trace_writer_finish(files->writer, err))
        return cannot_write(files->file, err);
    files->largest_span_bytes = 0;
    update_bound(files);
    return output_file_close(files->file, err);
}

void rotation_frame_resolved(struct rotation *files, struct frame_id frame) {
    if (files->writer)
        definition_writer_frame_resolved(trace_writer_definitions(files->writer), frame);
    if (files->next_writer)
        definition_writer_frame_resolved(trace_writer_definitions(files->next_writer), frame);
}

void rotation_thread_renamed(struct rotation *files, struct thread_id thread) {
    if (files->writer)
        definition_writer_thread_renamed(trace_writer_definitions(files->writer), thread);
    if (files->next_writer)
        definition_writer_thread_renamed(trace_writer_definitions(files->next_writer), thread);
}

void rotation_forget_thread(struct rotation *files, struct thread_id thread) {
    if (files->writer)
        definition_writer_forget_thread(trace_writer_definitions(files->writer), thread);
    if (files->next_writer)
        definition_writer_forget_thread(trace_writer_definitions(files->next_writer), thread);
}
