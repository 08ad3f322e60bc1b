#include "analysis/select/scan.h"

#include "analysis/tree/branch.h"
#include "base/os/parallel.h"

// The births of blocks that have died since a checkpoint.
struct dead_set {
    uint64_t *slots; // 1 + a birth; 0 is empty.
    size_t capacity;
};

struct job {
    const struct chunk *chunk;
    struct interval born, died;
    bool skips_dead;
};

struct scan {
    const struct trace *trace;
    struct selection selection;
    unsigned wanted;
    block_sink *sink;
    void *context;
    ARRAY(struct job) jobs;
    struct dead_set dead;
};

struct worker {
    struct block_rows rows;
    u32_array selected;
};

static void scan_free(struct scan *scan) {
    array_free(&scan->jobs);
    free(scan->dead.slots);
}

static void free_worker(void *memory) {
    struct worker *worker = memory;
    block_rows_free(&worker->rows);
    array_free(&worker->selected);
}

static size_t dead_home(const struct dead_set *dead, uint64_t birth) {
    return (size_t)((__uint128_t)hash_u64(birth) * dead->capacity >> 64);
}

static uint64_t *dead_slot(const struct dead_set *dead, uint64_t birth) {
    size_t index = dead_home(dead, birth);
    while (dead->slots[index] && dead->slots[index] != birth + 1)
        index = index + 1 == dead->capacity ? 0 : index + 1;
    return &dead->slots[index];
}

// The slot of the row at `index`, while the memory for a later one is fetched.
static uint64_t *dead_slot_of(const struct dead_set *dead, const struct block_rows *rows,
                              const u32_array *selected, size_t index) {
    enum { LOOK_AHEAD = 16 };
    const uint64_t *births = block_rows_column(rows, BLOCK_BIRTH);
    if (index + LOOK_AHEAD < selected->count)
        __builtin_prefetch(
            &dead->slots[dead_home(dead, births[selected->items[index + LOOK_AHEAD]])]);
    return dead_slot(dead, births[selected->items[index]]);
}

static bool prepare(const void *context, void *memory, size_t index, struct error *err) {
    const struct scan *scan = context;
    struct worker *worker = memory;
    const struct job *job = &scan->jobs.items[index];
    struct selection selection = scan->selection;
    selection.born = job->born;
    selection.died = job->died;
    u32_array *selected = &worker->selected;
    if (!block_rows_load(&worker->rows, scan->trace, job->chunk, err) ||
        !selection_apply(&selection, &worker->rows, selected, err))
        return false;
    if (job->skips_dead && scan->dead.slots && selected->count) {
        if (!block_rows_decode(&worker->rows, WANT_BIRTH, err))
            return false;
        size_t kept = 0;
        for (size_t i = 0; i < selected->count; i++) {
            bool is_live = *dead_slot_of(&scan->dead, &worker->rows, selected, i) == 0;
            selected->items[kept] = selected->items[i];
            kept += is_live;
        }
        selected->count = kept;
    }
    return selected->count == 0 || block_rows_decode(&worker->rows, scan->wanted, err);
}

static void keep_branch(struct branch *branch, struct worker *worker) {
    unsigned keys = axes_keys(branch->axes);
    size_t kept = 0;
    array_each (row, &worker->selected)
        if (branch_holds(branch, tally_key_of(keys, &worker->rows, *row)))
            worker->selected.items[kept++] = *row;
    worker->selected.count = kept;
}

static bool consume(void *context, void *memory, size_t index, struct error *err) {
    (void)index;
    const struct scan *scan = context;
    struct worker *worker = memory;
    if (scan->selection.branch)
        keep_branch(scan->selection.branch, worker);
    return worker->selected.count == 0 ||
           scan->sink(scan->context, &worker->rows, &worker->selected, err);
}

static bool run_jobs(struct scan *scan, struct error *err) {
    return parallel_run(&(struct parallel_work){scan->jobs.count, scan, sizeof(struct worker),
                                                prepare, consume, free_worker, false},
                        err);
}

static bool may_hold_selected(const struct scan *scan, const struct job *job) {
    const struct span *span = &scan->trace->spans.items[job->chunk->span];
    if (job->chunk->type == CHUNK_CHECKPOINT)
        return job->born.from < span->positions.to;
    struct interval births = job->chunk->type == CHUNK_DEATHS
                                 ? (struct interval){span->oldest_birth, span->positions.from}
                                 : span->positions;
    const struct selection *selection = &scan->selection;
    size_t range = selection_range_from(selection, span->low_address);
    return !interval_is_empty(interval_intersect(births, job->born)) &&
           (selection->range_count == 0 || (range < selection->range_count &&
                                            selection->ranges[range].first <= span->high_address));
}

static void add_jobs(struct scan *scan, enum chunk_type type, size_t from, size_t to,
                     struct job job) {
    struct chunk_slice chunks = trace_chunks(scan->trace, type, from, to);
    array_each (chunk, &chunks) {
        job.chunk = chunk;
        if (!interval_is_empty(job.born) && may_hold_selected(scan, &job))
            array_push(&scan->jobs, job);
    }
}

// The spans that hold any of the positions: from `*from` up to the one returned.
static size_t spans_over(const struct trace *trace, struct interval positions, size_t *from) {
    *from = trace_span_before(trace, positions.from) + 1;
    if (interval_is_empty(positions))
        return *from;
    return min_u64(trace_span_before(trace, positions.to - 1) + 2, trace->spans.count);
}

static bool add_to_dead(void *context, const struct block_rows *rows, const u32_array *selected,
                        struct error *err) {
    (void)err;
    const uint64_t *births = block_rows_column(rows, BLOCK_BIRTH);
    for (size_t i = 0; i < selected->count; i++)
        *dead_slot_of(context, rows, selected, i) = births[selected->items[i]] + 1;
    return true;
}

static bool find_dead(struct scan *scan, struct job deaths, size_t from, size_t to,
                      struct error *err) {
    CLEANUP(scan_free)
    struct scan inner = {scan->trace, selection_of_all(), WANT_BIRTH, add_to_dead, &scan->dead};
    add_jobs(&inner, CHUNK_DEATHS, from, to, deaths);
    if (inner.jobs.count == 0)
        return true;
    size_t rows = 0;
    array_each (job, &inner.jobs)
        rows += job->chunk->rows;
    scan->dead.capacity = rows + rows / 2 + 1;
    scan->dead.slots = memory_zeroed(scan->dead.capacity, sizeof *scan->dead.slots);
    return run_jobs(&inner, err);
}

// Live at a position: in the last checkpoint or born since, and not dead since.
static bool add_live_jobs(struct scan *scan, uint64_t position, struct error *err) {
    const struct trace *trace = scan->trace;
    struct interval born = interval_intersect(scan->selection.born, (struct interval){0, position});
    struct interval later = {position, POSITION_UNBOUNDED};
    size_t whole = trace_span_before(trace, position);
    size_t checkpoint = trace->spans.items[whole].checkpoint_span;
    size_t end = whole + 1 + (trace->spans.items[whole].positions.to < position);
    struct job survivors = {NULL, born, later, true};
    add_jobs(scan, CHUNK_CHECKPOINT, checkpoint, checkpoint + 1, survivors);
    add_jobs(scan, CHUNK_BIRTHS, checkpoint + 1, end, survivors);
    add_jobs(scan, CHUNK_LOCAL_BLOCKS, whole + 1, end, (struct job){NULL, born, later, false});
    return find_dead(scan, (struct job){NULL, born, {0, position}, false}, checkpoint + 1, end,
                     err);
}

// Where the deaths do not matter, a block is taken from where it was born.
static bool plan_by_births(struct scan *scan, struct error *err) {
    const struct trace *trace = scan->trace;
    uint64_t position =
        min_u64(max_u64(scan->selection.died.from, trace->positions.from), trace->positions.to);
    struct job job = {.born = interval_intersect(scan->selection.born,
                                                 (struct interval){position, trace->positions.to}),
                      .died = {0, POSITION_UNBOUNDED}};
    size_t from, to = spans_over(trace, job.born, &from);
    add_jobs(scan, CHUNK_LOCAL_BLOCKS, from, to, job);
    add_jobs(scan, CHUNK_BIRTHS, from, to, job);
    return add_live_jobs(scan, position, err);
}

static bool plan_by_deaths(struct scan *scan, struct error *err) {
    const struct selection *selection = &scan->selection;
    struct job job = {.born = selection->born, .died = selection->died};
    size_t from, to = spans_over(scan->trace, selection->died, &from);
    add_jobs(scan, CHUNK_LOCAL_BLOCKS, from, to, job);
    add_jobs(scan, CHUNK_DEATHS, from, to, job);
    return !interval_holds(selection->died, POSITION_NEVER) || selection->only_temporary ||
           add_live_jobs(scan, scan->trace->positions.to, err);
}

bool scan_blocks(const struct trace *trace, const struct selection *selection, unsigned wanted,
                 block_sink *sink, void *context, struct error *err) {
    if (selection->branch)
        wanted |= tally_columns(axes_keys(selection->branch->axes));
    CLEANUP(scan_free) struct scan scan = {trace, *selection, wanted, sink, context};
    bool needs_deaths = wanted & WANT_ABOUT_DEATH || selection->only_temporary ||
                        !interval_holds(selection->died, POSITION_NEVER);
    return (needs_deaths ? plan_by_deaths(&scan, err) : plan_by_births(&scan, err)) &&
           run_jobs(&scan, err);
}
