#include "record/windows/process_trace.h"

#include "base/os/clock.h"
#include "base/path.h"
#include "ingest/records/run_properties.h"
#include "trace/read/trace.h"

enum { PROGRESS_EVERY_NS = 100000000 };

static void describe(struct process_trace *trace, const struct process_trace_start *start) {
    const struct program *program = start->program;
    const char *stem = trace->run->files.stem;
    catalog_init(&trace->catalog);
    run_properties_set(&trace->catalog, (const char *const *)program->arguments.items, program->pid,
                       clock_ns(CLOCK_REALTIME));
    catalog_set_property(&trace->catalog, PROPERTY_ROLE, trace->is_first ? ROLE_FIRST : ROLE_CHILD,
                         program->path);
    catalog_set_property(&trace->catalog, PROPERTY_RUN, trace->run->processes.run_id,
                         stem ? path_last_element(stem) : NULL);
    if (stem && !trace->is_first)
        trace->suffix = memory_copy_text(trace->file.path + strlen(stem) + strlen("."));
    trace->listed = (struct listed_process){.suffix = trace->suffix,
                                            .pid = program->pid,
                                            .lineage = start->lineage,
                                            .may_be_wrapper = program_is_known_wrapper(program)};
}

bool process_trace_start(struct process_trace *trace, const struct process_trace_start *start,
                         struct error *err) {
    struct run *run = trace->run = start->run;
    trace->is_first = start->is_first;
    if (trace->is_first && !run->files.first.path)
        return error_set(err, "the run's first trace could not be written");
    if (trace->is_first)
        trace->file = trace_files_take_first(&run->files);
    else if (!trace_files_create_other(&run->files, start->program->name, start->program->pid,
                                       &trace->file, err))
        return false;
    describe(trace, start);

    struct recording_start recording = {.view = start->view,
                                        .clock = start->clock,
                                        .catalog = &trace->catalog,
                                        .file = &trace->file,
                                        .pid = start->program->pid,
                                        .rss = start->rss,
                                        .options = run->request->recording,
                                        .is_paused = run->request->pool.is_paused};
    trace->is_in_budget = recording.options.keep_bytes != 0;
    if (trace->is_in_budget)
        recording.options.keep_bytes = disk_budget_add_writer(&run->budget);
    trace->is_recording = true;
    if (!recording_start(&trace->recording, &recording, err))
        return false;
    if (trace->is_in_budget)
        rotation_share_budget(&trace->recording.builder.files, &run->budget);
    return true;
}

// With `is_removable`, the budget may remove the file to make room.
static void leave_budget(struct process_trace *trace, bool is_removable) {
    if (!trace->is_in_budget)
        return;
    trace->is_in_budget = false;
    trace->listed.finished_number =
        disk_budget_end_writer(&trace->run->budget, &trace->recording.builder.files.claim,
                               is_removable ? trace->file.path : NULL);
}

void process_trace_free(struct process_trace *trace) {
    leave_budget(trace, false);
    if (trace->is_recording)
        recording_free(&trace->recording);
    catalog_free(&trace->catalog);
    output_file_cleanup(&trace->file);
    free(trace->suffix);
}

static const char *add_mark(void *recording, const char *label) {
    return recording_mark(recording, label) ? CONTROL_DONE : CONTROL_HAS_STOPPED;
}

static const char *set_paused(void *recording, bool is_paused) {
    return recording_set_paused(recording, is_paused) ? CONTROL_DONE : CONTROL_HAS_STOPPED;
}

static const char *refuse_snapshot(void *recording) {
    (void)recording;
    return "snapshots need Linux\n`memtrace growth` and `heap` need none";
}

struct control_handlers process_trace_handlers(struct process_trace *trace) {
    return (struct control_handlers){.context = &trace->recording,
                                     .mark = add_mark,
                                     .snapshot = refuse_snapshot,
                                     .pause = set_paused};
}

bool process_trace_end(struct process_trace *trace, enum ending ending, int status,
                       struct error *err) {
    struct recording *recording = &trace->recording;
    struct run *run = trace->run;
    recording_take_rest(recording, ending, status);
    // An exit code has 32 bits here, and no sign.
    recording->interpreter.ending.status = (uint32_t)status;
    recording_end(recording);
    bool has_names = false;
    while (!has_names && !atomic_load(&run->skips_names)) {
        struct resolver_progress progress =
            resolver_exchange(recording->resolver, &recording->builder, PROGRESS_EVERY_NS);
        has_names = progress.done == progress.total;
        if (trace->is_first)
            run->request->on_progress(progress);
    }
    pthread_mutex_lock(&run->mutex);
    run->result->lacks_names |= !has_names;
    pthread_mutex_unlock(&run->mutex);
    if (!builder_flush(&recording->builder, err))
        return false;
    rotation_stop(&recording->builder.files);
    return true;
}

static void add_to_process_list(struct process_trace *trace) {
    struct error reported_by_readers;
    struct trace *written = trace_open(trace->file.path, TRACE_CHECK_AS_READ, &reported_by_readers);
    trace->listed.peak_bytes = written ? written->peak.bytes : 0;
    trace_cleanup(&written);
    leave_budget(trace, true);
    process_list_add(&trace->run->processes, trace->listed);
}

bool process_trace_finish(struct process_trace *trace, struct error *err) {
    struct run *run = trace->run;
    if (trace->is_first)
        process_list_write(&run->processes, trace->listed, &run->budget, &trace->recording.builder);
    if (!builder_finish(&trace->recording.builder, err))
        return false;
    if (!trace->is_first)
        add_to_process_list(trace);

    char *path = memory_copy_text(trace->file.path);
    pthread_mutex_lock(&run->mutex);
    run->result->keep_bytes =
        max_u64(run->result->keep_bytes, disk_budget_peak_bytes(&run->budget));
    if (trace->is_first)
        run->result->trace_path = path;
    else
        array_push(&run->result->other_paths, path);
    pthread_mutex_unlock(&run->mutex);
    return true;
}
