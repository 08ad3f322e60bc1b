#include "analysis/select/scan.h"

#include "base/os/parallel.h"
#include "trace/read/block_types.h"
#include "trace/read/live_blocks.h"

#include <stdatomic.h>

// One chunk to read, and the part of the selection that it is to supply.
struct job {
    const struct chunk *chunk;
    struct interval born, died;
    bool skips_dead;
};

struct scan {
    const struct trace *trace;
    struct selection selection;
    unsigned wanted;
    block_sink *sink; // NULL to stop at the first block.
    void *context;

    ARRAY(struct job) jobs;
    struct dead_set dead;
    atomic_bool has_stopped; // The remaining jobs then read nothing.
};

struct worker {
    struct block_rows rows;
    u32_array selected;
};

static void scan_free(struct scan *scan) {
    array_free(&scan->jobs);
    dead_set_free(&scan->dead);
}

static void free_worker(void *memory) {
    struct worker *worker = memory;
    block_rows_free(&worker->rows);
    array_free(&worker->selected);
}

static bool select_rows(const void *context, void *memory, size_t index, struct error *err) {
    const struct scan *scan = context;
    struct worker *worker = memory;
    const struct job *job = &scan->jobs.items[index];
    worker->selected.count = 0;
    if (atomic_load(&scan->has_stopped))
        return true;
    struct selection selection = scan->selection;
    selection.born = job->born;
    selection.died = job->died;
    if (!block_rows_load(&worker->rows, scan->trace, job->chunk, err) ||
        !selection_apply(&selection, &worker->rows, &worker->selected, err))
        return false;
    if (job->skips_dead && !dead_set_drop_rows(&scan->dead, &worker->rows, &worker->selected, err))
        return false;
    return worker->selected.count == 0 || block_rows_decode(&worker->rows, scan->wanted, err);
}

static void keep_passing(const struct key_test *test, struct worker *worker) {
    size_t kept = 0;
    array_each (row, &worker->selected)
        if (test->holds(test->context, group_key_of(test->keys, &worker->rows, *row)))
            worker->selected.items[kept++] = *row;
    worker->selected.count = kept;
}

static bool pass_on_rows(void *context, void *memory, size_t index, struct error *err) {
    (void)index;
    struct scan *scan = context;
    struct worker *worker = memory;
    if (scan->selection.key_test.holds)
        keep_passing(&scan->selection.key_test, worker);
    if (worker->selected.count == 0)
        return true;
    if (scan->sink)
        return scan->sink(scan->context, &worker->rows, &worker->selected, err);
    atomic_store(&scan->has_stopped, true);
    return true;
}

static bool may_hold_selected(const struct scan *scan, const struct job *job) {
    if (interval_is_empty(interval_intersect(trace_births_in(scan->trace, job->chunk), job->born)))
        return false;
    const struct selection *selection = &scan->selection;
    // A span's range of addresses says nothing of the older blocks in its checkpoint.
    if (selection->range_count == 0 || job->chunk->type == CHUNK_CHECKPOINT)
        return true;
    const struct span *span = &scan->trace->spans.items[job->chunk->span];
    size_t range = selection_range_from(selection, span->low_address);
    return range < selection->range_count && selection->ranges[range].first <= span->high_address;
}

// A job like `job` for each chunk of the type in the spans.
static void add_jobs(struct scan *scan, enum chunk_type type, struct interval spans,
                     struct job job) {
    struct chunk_slice chunks =
        trace_chunks(scan->trace, type, (size_t)spans.from, (size_t)spans.to);
    array_each (chunk, &chunks) {
        job.chunk = chunk;
        if (may_hold_selected(scan, &job))
            array_push(&scan->jobs, job);
    }
}

// The spans that hold any of the positions.
static struct interval spans_over(const struct trace *trace, struct interval positions) {
    size_t first = trace_span_before(trace, positions.from) + 1;
    if (interval_is_empty(positions))
        return (struct interval){.from = first, .to = first};
    size_t last = trace_span_before(trace, positions.to - 1) + 1;
    return (struct interval){.from = first, .to = min_u64(last + 1, trace->spans.count)};
}

static bool plan_live_blocks(struct scan *scan, uint64_t position, struct error *err) {
    struct live_spans spans = live_spans_at(scan->trace, position);
    struct job local = {.born = interval_intersect(scan->selection.born,
                                                   (struct interval){.from = 0, .to = position}),
                        .died = {.from = position, .to = POSITION_UNBOUNDED}};
    struct job survivors = {.born = local.born, .died = local.died, .skips_dead = true};
    add_jobs(scan, CHUNK_CHECKPOINT,
             (struct interval){.from = spans.checkpoint, .to = spans.checkpoint + 1}, survivors);
    add_jobs(scan, CHUNK_BIRTHS, (struct interval){.from = spans.checkpoint + 1, .to = spans.end},
             survivors);
    add_jobs(scan, CHUNK_LOCAL_BLOCKS, (struct interval){.from = spans.whole + 1, .to = spans.end},
             local);
    return dead_set_load(&scan->dead, scan->trace, local.born, position, err);
}

static bool plan_by_births(struct scan *scan, struct error *err) {
    const struct trace *trace = scan->trace;
    uint64_t position =
        min_u64(max_u64(scan->selection.died.from, trace->positions.from), trace->positions.to);
    struct job later = {
        .born = interval_intersect(scan->selection.born,
                                   (struct interval){.from = position, .to = trace->positions.to}),
        .died = {.from = 0, .to = POSITION_UNBOUNDED}};
    struct interval spans = spans_over(trace, later.born);
    add_jobs(scan, CHUNK_LOCAL_BLOCKS, spans, later);
    add_jobs(scan, CHUNK_BIRTHS, spans, later);
    return plan_live_blocks(scan, position, err);
}

static bool plan_by_deaths(struct scan *scan, struct error *err) {
    const struct selection *selection = &scan->selection;
    struct job dying = {.born = selection->born, .died = selection->died};
    struct interval spans = spans_over(scan->trace, selection->died);
    add_jobs(scan, CHUNK_LOCAL_BLOCKS, spans, dying);
    add_jobs(scan, CHUNK_DEATHS, spans, dying);
    bool wants_never_freed =
        interval_holds(selection->died, POSITION_NEVER) && !selection->only_temporary;
    return !wants_never_freed || plan_live_blocks(scan, scan->trace->positions.to, err);
}

static bool run(struct scan *scan, struct error *err) {
    const struct selection *selection = &scan->selection;
    if (selection->key_test.holds)
        scan->wanted |= group_key_columns(selection->key_test.keys);
    if (scan->wanted & WANT_TYPE && !block_types_load(scan->trace, err))
        return false;
    bool needs_deaths = scan->wanted & WANT_ABOUT_DEATH || selection->only_temporary ||
                        !interval_holds(selection->died, POSITION_NEVER);
    if (!(needs_deaths ? plan_by_deaths(scan, err) : plan_by_births(scan, err)))
        return false;
    struct parallel_work work = {.job_count = scan->jobs.count,
                                 .context = scan,
                                 .worker_bytes = sizeof(struct worker),
                                 .prepare = select_rows,
                                 .consume = pass_on_rows,
                                 .free_worker = free_worker};
    return parallel_run(&work, err);
}

bool scan_blocks(const struct trace *trace, const struct selection *selection, unsigned wanted,
                 block_sink *sink, void *context, struct error *err) {
    CLEANUP(scan_free)
    struct scan scan = {.trace = trace,
                        .selection = *selection,
                        .wanted = wanted,
                        .sink = sink,
                        .context = context};
    return run(&scan, err);
}

bool scan_finds_any(const struct trace *trace, const struct selection *selection, bool *is_found,
                    struct error *err) {
    CLEANUP(scan_free) struct scan scan = {.trace = trace, .selection = *selection};
    bool is_read = run(&scan, err);
    *is_found = atomic_load(&scan.has_stopped);
    return is_read;
}
