#include "record/linux/image/local_trace.h"

#include "base/os/file.h"
#include "ingest/records/run_properties.h"
#include "record/linux/proc_files.h"
#include "trace/read/trace.h"

#include <stdio.h>
#include <string.h>

enum { PROGRESS_EVERY_NS = 100000000, NAMES_WAIT_NS = 200000000 };

static bool open_file(struct local_trace *trace, const struct local_trace_start *start,
                      struct error *err) {
    if (start->is_first) {
        trace->file = trace_files_take_first(start->files);
        return true;
    }
    return trace_files_create_other(start->files, start->connection->program,
                                    start->connection->pid, &trace->file, err);
}

static enum run_role role_of(const struct local_trace_start *start) {
    if (start->is_first)
        return ROLE_FIRST;
    return start->connection->pid == start->run->first_pid ? ROLE_SUCCESSOR : ROLE_CHILD;
}

static void set_place_in_run(struct local_trace *trace, const struct local_trace_start *start,
                             const struct inheritance *inheritance) {
    const struct connection *connection = start->connection;
    const char *stem = start->files->stem;
    struct catalog *catalog = &trace->catalog;
    catalog_set_property(catalog, PROPERTY_ROLE, role_of(start), connection->program);
    catalog_set_property(catalog, PROPERTY_RUN, start->run->processes.run_id,
                         stem ? path_base_name(stem) : NULL);
    if (stem && !start->is_first)
        trace->suffix = memory_copy_text(trace->file.path + strlen(stem) + strlen("."));
    trace->listed = (struct listed_process){.suffix = trace->suffix,
                                            .pid = connection->pid,
                                            .lineage = start->lineage,
                                            .may_be_wrapper = connection->may_be_wrapper};
    if (!inheritance)
        return;
    catalog_set_property(catalog, PROPERTY_FORKED_AT, inheritance->point.position, NULL);
    // The catalog is a copy of the parent's, which may have ended by now.
    catalog_set_property(catalog, PROPERTY_EXIT_SNAPSHOT, false, NULL);
    // This is taken from the peak, which counts the bytes of a nested heap once.
    array_each (block, &inheritance->blocks)
        if (!id_is_set(catalog_heap(catalog, catalog_site(catalog, block->site)->heap)->parent))
            trace->inherited_bytes += block->size;
}

static struct recording_options join_budget(struct local_trace *trace) {
    struct recording_options options = trace->run->request->recording;
    trace->is_in_budget = options.keep_bytes != 0;
    if (trace->is_in_budget)
        options.keep_bytes = disk_budget_add_writer(&trace->run->budget);
    return options;
}

// `path` is NULL unless the file may be removed.
static void leave_budget(struct local_trace *trace, const char *path) {
    if (trace->is_in_budget)
        trace->listed.finished_number = disk_budget_end_writer(
            &trace->run->budget, &trace->recording.builder.files.claim, path);
    trace->is_in_budget = false;
}

static bool catch_up(void *recording) {
    return recording_advance_to_now(recording);
}

static void store_snapshot(void *context, const struct snapshot *snapshot,
                           struct snapshot_note about) {
    struct recording *recording = context;
    builder_add_snapshot(&recording->builder, snapshot, about);
}

// So that a query straight after a snapshot has the names of variables.
static bool flush_with_names(void *context, struct error *err) {
    struct recording *recording = context;
    resolver_exchange(recording->resolver, &recording->builder, NAMES_WAIT_NS);
    return recording_flush(recording, err);
}

bool local_trace_start(struct local_trace *trace, const struct local_trace_start *start,
                       struct error *err) {
    const struct connection *connection = start->connection;
    trace->run = start->run;
    trace->is_first = start->is_first;
    if (!open_file(trace, start, err)) {
        fork_claim_drop(start->claim);
        return false;
    }
    CLEANUP(inheritance_destroy) struct inheritance *inheritance = fork_claim_take(start->claim);
    if (inheritance) {
        trace->catalog = inheritance->catalog;
        inheritance->catalog = (struct catalog){0};
    } else {
        catalog_init(&trace->catalog);
    }
    run_properties_set(&trace->catalog, connection->arguments.items, connection->pid,
                       start->started_unix_ns);
    set_place_in_run(trace, start, inheritance);

    trace->is_recording = true;
    bool has_pages = process_pages_open(&trace->pages, connection->pid);
    struct recording_start recording = {
        .view = &start->host->view,
        .clock = start->clock,
        .catalog = &trace->catalog,
        .file = &trace->file,
        .pid = connection->pid,
        .rss = {.survey = has_pages ? process_pages_survey : NULL,
                .resident_bytes = process_pages_resident_bytes,
                .context = &trace->pages},
        .options = join_budget(trace),
        .inheritance = inheritance,
        .is_late = !inheritance && (connection->attachment || connection->fork_number),
        .is_paused = start->host->started_paused};
    trace->snapshots.keeper = (struct block_keeper){.pool = start->host->pool,
                                                    .interpreter = &trace->recording.interpreter,
                                                    .context = &trace->recording,
                                                    .catch_up = catch_up,
                                                    .store = store_snapshot,
                                                    .flush = flush_with_names};
    trace->has_failed = !recording_start(&trace->recording, &recording, err);
    trace->snapshots.keeper.lacks_older_blocks = trace->recording.lacks_older_blocks;
    if (trace->is_in_budget && !trace->has_failed)
        rotation_share_budget(&trace->recording.builder.files, &trace->run->budget);
    return !trace->has_failed;
}

void local_trace_free(struct local_trace *trace) {
    leave_budget(trace, NULL);
    free(trace->suffix);
    snapshot_requests_free(&trace->snapshots);
    if (trace->is_recording) {
        recording_free(&trace->recording);
        process_pages_close(&trace->pages);
    }
    output_file_cleanup(&trace->file);
    catalog_free(&trace->catalog);
}

bool local_trace_poll(struct local_trace *trace, uint64_t *records, struct error *err) {
    trace->has_failed = !recording_poll(&trace->recording, records, err);
    if (!trace->has_failed)
        snapshot_requests_answer(&trace->snapshots);
    return !trace->has_failed;
}

static const char *add_mark(void *context, const char *label) {
    struct local_trace *trace = context;
    bool is_done = !trace->has_failed && recording_mark(&trace->recording, label);
    return is_done ? CONTROL_DONE : CONTROL_HAS_STOPPED;
}

static const char *set_paused(void *context, bool is_paused) {
    struct local_trace *trace = context;
    bool is_done = !trace->has_failed && recording_set_paused(&trace->recording, is_paused);
    return is_done ? CONTROL_DONE : CONTROL_HAS_STOPPED;
}

static const char *add_snapshot(void *context) {
    struct local_trace *trace = context;
    struct error err;
    if (trace->has_failed)
        return CONTROL_HAS_STOPPED;
    if (snapshot_requests_take_one(&trace->snapshots, &err))
        return CONTROL_DONE;
    snprintf(trace->reply, sizeof trace->reply, "%s\n%s", err.message, err.hint);
    return trace->reply;
}

struct control_handlers local_trace_handlers(struct local_trace *trace) {
    return (struct control_handlers){
        .context = trace, .mark = add_mark, .snapshot = add_snapshot, .pause = set_paused};
}

// False when the user cut it short.
static bool wait_for_names(struct local_trace *trace) {
    struct recording *recording = &trace->recording;
    while (!atomic_load(&trace->run->skips_names)) {
        struct resolver_progress progress =
            resolver_exchange(recording->resolver, &recording->builder, PROGRESS_EVERY_NS);
        if (trace->is_first)
            trace->run->request->on_progress(progress);
        if (progress.done == progress.total)
            return true;
    }
    return false;
}

bool local_trace_end(struct local_trace *trace, struct error *err) {
    snapshot_requests_finish(&trace->snapshots, trace->recording.interpreter.ending.kind);
    recording_end(&trace->recording);
    bool has_names = wait_for_names(trace);
    pthread_mutex_lock(&trace->run->mutex);
    trace->run->result->lacks_names |= !has_names;
    pthread_mutex_unlock(&trace->run->mutex);
    if (!builder_flush(&trace->recording.builder, err))
        return false;
    rotation_stop(&trace->recording.builder.files);
    return true;
}

static void add_to_process_list(struct local_trace *trace) {
    struct error reported_by_readers;
    CLEANUP(trace_cleanup)
    struct trace *written = trace_open(trace->file.path, TRACE_CHECK_AS_READ, &reported_by_readers);
    if (written && written->peak.bytes > trace->inherited_bytes)
        trace->listed.peak_bytes = written->peak.bytes - trace->inherited_bytes;
    leave_budget(trace, trace->file.path);
    process_list_add(&trace->run->processes, trace->listed);
}

static void tell_of_deletion(const struct local_trace *trace) {
    struct error warning;
    error_set(&warning, "%s was deleted while it was being recorded, so it has been written again",
              trace->file.path);
    run_state_warn(trace->run, &warning);
}

bool local_trace_finish(struct local_trace *trace, struct error *err) {
    struct recording *recording = &trace->recording;
    if (trace->is_first)
        process_list_write(&trace->run->processes, trace->listed, &trace->run->budget,
                           &recording->builder);
    if (!builder_finish(&recording->builder, err))
        return false;
    if (trace->file.was_restored)
        tell_of_deletion(trace);
    if (!trace->is_first)
        add_to_process_list(trace);

    struct recorder_result *result = trace->run->result;
    pthread_mutex_lock(&trace->run->mutex);
    result->keep_bytes = max_u64(result->keep_bytes, disk_budget_peak_bytes(&trace->run->budget));
    if (trace->is_first)
        result->trace_path = memory_copy_text(trace->file.path);
    else
        array_push(&result->other_paths, memory_copy_text(trace->file.path));
    pthread_mutex_unlock(&trace->run->mutex);
    return true;
}
