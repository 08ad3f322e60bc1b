#include "trace/read/trace.h"

#include "base/os/file.h"
#include "trace/read/definition_reader.h"
#include "trace/read/index_reader.h"
#include "trace/read/note_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

void trace_close(struct trace *trace) {
    if (!trace)
        return;
    fd_cleanup(&trace->fd);
    free(trace->path);
    chunk_list_free(&trace->chunks);
    catalog_free(&trace->catalog);
    array_free(&trace->spans);
    array_free(&trace->levels);
    array_free(&trace->heaps);
    array_free(&trace->marks);
    array_free(&trace->gaps);
    array_free(&trace->snapshots);
    array_free(&trace->warnings);
    array_free(&trace->remarks);
    free(trace);
}

void trace_cleanup(struct trace **trace) {
    trace_close(*trace);
}

static bool open_file(struct trace *trace, int fd, struct error *err) {
    struct stat status;
    trace->fd = fd >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0)
                        : open(trace->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (trace->fd < 0 || fstat(trace->fd, &status) != 0) {
        error_from_errno(err, "opening failed");
        return error_add_hint(
            err, errno == ENOENT ? "check the name; `memtrace record -- PROGRAM` makes a trace"
                                 : "check the file's permissions");
    }
    if (!S_ISREG(status.st_mode)) {
        error_set(err, S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
        return error_add_hint(err, "name a .memtrace file on disk");
    }
    trace->file_bytes = (uint64_t)status.st_size;
    return trace_header_read(trace->fd, &trace->tick_ns, err);
}

// A gap with the times of the one before it only adds to that one's count.
static void keep_gap(struct trace *trace, const struct note *note) {
    struct gap gap = {.from_ns = note->gap.from_ns,
                      .to_ns = note->gap.from_ns + note->gap.duration_ns,
                      .events = note->gap.lost_events,
                      .position = note->position,
                      .noted_ns = note->time_ns,
                      .is_pause = note->gap.is_pause};
    struct gap *last = trace->gaps.count ? array_last(&trace->gaps) : NULL;
    if (last && last->from_ns == gap.from_ns && last->to_ns == gap.to_ns)
        last->events += gap.events;
    else
        array_push(&trace->gaps, gap);
}

static void keep_warning(struct trace *trace, struct warning_note warning) {
    bool is_outdated = id_is_set(warning.unnamed_module) &&
                       catalog_module_has_names(&trace->catalog, warning.unnamed_module);
    if (!is_outdated)
        array_push(&trace->warnings, catalog_add_text(&trace->catalog, warning.text));
}

static bool keep_note(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct trace *trace = context;
    switch (note->kind) {
    case NOTE_MARK:
        array_push(&trace->marks,
                   (struct mark){.name = catalog_add_text(&trace->catalog, note->mark.name),
                                 .position = note->position,
                                 .time_ns = note->time_ns,
                                 .ranges_tied = note->mark.ranges_tied});
        break;
    case NOTE_GAP:
        keep_gap(trace, note);
        break;
    case NOTE_WARNING:
        keep_warning(trace, note->warning);
        break;
    case NOTE_SNAPSHOT:
        array_push(&trace->snapshots, snapshot_entry_of(note));
        break;
    case NOTE_REMARK:
        array_push(&trace->remarks, catalog_add_text(&trace->catalog, note->remark.text));
        break;
    case NOTE_HEAP_CREATE:
    case NOTE_HEAP_DESTROY:
        trace->heaps.items[note->heap.id.value].is_destroyed = note->kind == NOTE_HEAP_DESTROY;
        break;
    default:
        break;
    }
    return true;
}

static struct trace *load(int fd, const char *path, bool verify, struct error *err) {
    CLEANUP(trace_cleanup) struct trace *trace = memory_zeroed(1, sizeof *trace);
    trace->path = memory_copy_text(path);
    catalog_init(&trace->catalog);
    if (!open_file(trace, fd, err) ||
        !chunk_list_read(&trace->chunks, trace->fd, trace->file_bytes, verify, err) ||
        !definitions_read(trace, err) || !index_read(trace, err) ||
        !notes_each(trace, NOTES_GENERAL, 0, trace->spans.count, keep_note, trace, err))
        return NULL;
    return TAKE(trace);
}

struct trace *trace_open(const char *path, enum trace_checking checking, struct error *err) {
    return trace_open_fd(-1, path, checking, err);
}

struct trace *trace_open_fd(int fd, const char *path, enum trace_checking checking,
                            struct error *err) {
    struct trace *trace = load(fd, path, checking == TRACE_CHECK_ALL, err);
    if (!trace && checking != TRACE_CHECK_ALL && err->kind == ERROR_DAMAGED)
        trace = load(fd, path, true, err);
    if (!trace)
        error_add_context(err, "cannot read %s", path);
    return trace;
}

enum ending trace_ending(const struct trace *trace) {
    uint64_t ending = trace->catalog.properties[PROPERTY_ENDING].number;
    return ending < ENDING_COUNT ? (enum ending)ending : ENDING_UNKNOWN;
}

bool trace_is_complete(const struct trace *trace) {
    enum ending ending = trace_ending(trace);
    bool is_followed =
        ending == ENDING_EXEC && trace->catalog.properties[PROPERTY_END_STATUS].number;
    return (is_followed || ending == ENDING_EXIT || ending == ENDING_TRIMMED ||
            ending == ENDING_SHUTDOWN) &&
           trace->gaps.count == 0 && trace->chunks.state == FILE_WHOLE;
}

bool trace_require_every_block(const struct trace *trace, const char *what, struct error *err) {
    if (!trace->catalog.properties[PROPERTY_SAMPLE_BYTES].number)
        return true;
    error_set(err, "%s needs every block, and %s has only a sample", what, trace->path);
    return error_add_hint(err, "record without --sample");
}

uint64_t trace_uncertain_until(const struct trace *trace) {
    if (trace_ending(trace) == ENDING_UNKNOWN && trace->chunks.state != FILE_GROWING)
        return trace->positions.to;
    return trace->gaps.count ? array_last(&trace->gaps)->position : 0;
}

static size_t first_chunk_from(const chunk_array *chunks, size_t span) {
    size_t low = 0;
    for (size_t high = chunks->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (chunks->items[middle].span < span)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct chunk_slice trace_chunks(const struct trace *trace, enum chunk_type type, size_t from,
                                size_t to) {
    const chunk_array *chunks = &trace->chunks.by_type[type];
    size_t first = first_chunk_from(chunks, from), end = first_chunk_from(chunks, to);
    return first < end ? (struct chunk_slice){chunks->items + first, end - first}
                       : (struct chunk_slice){NULL, 0};
}

size_t trace_span_before(const struct trace *trace, uint64_t position) {
    size_t low = 0;
    for (size_t high = trace->spans.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (trace->spans.items[middle].positions.to <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}
