#include "trace/read/live_blocks.h"

#include "base/os/parallel.h"

typedef ARRAY(const struct chunk *) chunk_pointers;

struct worker {
    struct block_rows rows;
    u32_array selected;
};

static void free_worker(void *memory) {
    struct worker *worker = memory;
    block_rows_free(&worker->rows);
    array_free(&worker->selected);
}

struct live_spans live_spans_at(const struct trace *trace, uint64_t position) {
    size_t whole = trace_span_before(trace, position);
    bool cuts_next_span = trace->spans.items[whole].positions.to < position;
    return (struct live_spans){.checkpoint = trace->spans.items[whole].checkpoint_span,
                               .whole = whole,
                               .end = cuts_next_span ? whole + 2 : whole + 1};
}

void dead_set_free(struct dead_set *dead) {
    free(dead->slots);
}

static size_t home_of(const struct dead_set *dead, uint64_t birth) {
    return (size_t)((__uint128_t)hash_u64(birth) * dead->capacity >> 64);
}

// The slot that holds the block of `selected` at `index`, or the empty one where it would go. The
// set is larger than the CPU's cache, so a later block's slot is fetched meanwhile.
static uint64_t *slot_of(const struct dead_set *dead, const uint64_t *births,
                         const u32_array *selected, size_t index) {
    enum { LOOK_AHEAD = 16 };
    if (index + LOOK_AHEAD < selected->count)
        __builtin_prefetch(
            &dead->slots[home_of(dead, births[selected->items[index + LOOK_AHEAD]])]);
    uint64_t birth = births[selected->items[index]];
    size_t slot = home_of(dead, birth);
    while (dead->slots[slot] && dead->slots[slot] != birth + 1)
        slot = slot + 1 == dead->capacity ? 0 : slot + 1;
    return &dead->slots[slot];
}

static bool is_bitmap(const struct dead_set *dead) {
    return !interval_is_empty(dead->bitmap);
}

static void add_dead(struct dead_set *dead, const uint64_t *births, const u32_array *selected,
                     size_t index) {
    uint64_t birth = births[selected->items[index]], bit = birth - dead->bitmap.from;
    if (!is_bitmap(dead))
        *slot_of(dead, births, selected, index) = birth + 1;
    else if (interval_holds(dead->bitmap, birth))
        dead->slots[bit / 64] |= UINT64_C(1) << bit % 64;
}

static bool is_dead(const struct dead_set *dead, const uint64_t *births, const u32_array *selected,
                    size_t index) {
    if (!is_bitmap(dead))
        return *slot_of(dead, births, selected, index) != 0;
    uint64_t birth = births[selected->items[index]], bit = birth - dead->bitmap.from;
    return interval_holds(dead->bitmap, birth) && dead->slots[bit / 64] >> bit % 64 & 1;
}

struct dead_search {
    const struct trace *trace;
    struct interval born;
    uint64_t position;
    chunk_pointers chunks;
    struct dead_set *dead;
};

static bool find_dead_rows(const void *context, void *memory, size_t job, struct error *err) {
    const struct dead_search *search = context;
    struct worker *worker = memory;
    const struct chunk *chunk = search->chunks.items[job];
    bool is_cut = search->trace->spans.items[chunk->span].positions.to > search->position;
    if (!block_rows_load(&worker->rows, search->trace, chunk, err) ||
        !block_rows_decode(&worker->rows, is_cut ? WANT_BIRTH | WANT_DEATH : WANT_BIRTH, err))
        return false;
    const uint64_t *births = block_rows_column(&worker->rows, BLOCK_BIRTH);
    const uint64_t *deaths = block_rows_column(&worker->rows, BLOCK_DEATH);
    worker->selected.count = 0;
    for (uint32_t row = 0; row < worker->rows.count; row++)
        if (interval_holds(search->born, births[row]) &&
            (!is_cut || deaths[row] < search->position))
            array_push(&worker->selected, row);
    return true;
}

static bool add_dead_rows(void *context, void *memory, size_t job, struct error *err) {
    (void)job, (void)err;
    const struct dead_search *search = context;
    const struct worker *worker = memory;
    const uint64_t *births = block_rows_column(&worker->rows, BLOCK_BIRTH);
    for (size_t i = 0; i < worker->selected.count; i++)
        add_dead(search->dead, births, &worker->selected, i);
    return true;
}

bool dead_set_load(struct dead_set *dead, const struct trace *trace, struct interval born,
                   uint64_t position, struct error *err) {
    struct live_spans spans = live_spans_at(trace, position);
    struct chunk_slice deaths = trace_chunks(trace, CHUNK_DEATHS, spans.checkpoint + 1, spans.end);
    CLEANUP(array_cleanup) chunk_pointers chunks = {0};
    size_t rows = 0;
    struct interval births = {.from = position, .to = position};
    array_each (chunk, &deaths) {
        if (interval_is_empty(interval_intersect(trace_births_in(trace, chunk), born)))
            continue;
        array_push(&chunks, chunk);
        rows += chunk->rows;
        births.from = min_u64(births.from, trace_births_in(trace, chunk).from);
    }
    if (chunks.count == 0)
        return true;
    dead->capacity = rows + rows / 2 + 1;
    if ((births.to - births.from) / 64 < dead->capacity) {
        dead->bitmap = births;
        dead->capacity = (size_t)((births.to - births.from) / 64) + 1;
    }
    dead->slots = memory_zeroed(dead->capacity, sizeof *dead->slots);
    struct dead_search search = {
        .trace = trace, .born = born, .position = position, .chunks = chunks, .dead = dead};
    struct parallel_work work = {.job_count = chunks.count,
                                 .context = &search,
                                 .worker_bytes = sizeof(struct worker),
                                 .prepare = find_dead_rows,
                                 .consume = add_dead_rows,
                                 .free_worker = free_worker};
    return parallel_run(&work, err);
}

bool dead_set_drop_rows(const struct dead_set *dead, struct block_rows *rows, u32_array *selected,
                        struct error *err) {
    if (!dead->slots || selected->count == 0)
        return true;
    if (!block_rows_decode(rows, WANT_BIRTH, err))
        return false;
    const uint64_t *births = block_rows_column(rows, BLOCK_BIRTH);
    size_t kept = 0;
    // Each row is copied and then kept or not, since a branch here could not be predicted.
    for (size_t i = 0; i < selected->count; i++) {
        bool is_live = !is_dead(dead, births, selected, i);
        selected->items[kept] = selected->items[i];
        kept += is_live;
    }
    selected->count = kept;
    return true;
}

struct live_search {
    const struct trace *trace;
    uint64_t position;
    chunk_pointers chunks;
    struct dead_set dead;
    void (*visit)(void *context, const struct block *block);
    void *context;
};

static void live_search_free(struct live_search *search) {
    array_free(&search->chunks);
    dead_set_free(&search->dead);
}

static bool find_live_rows(const void *context, void *memory, size_t job, struct error *err) {
    const struct live_search *search = context;
    struct worker *worker = memory;
    if (!block_rows_load(&worker->rows, search->trace, search->chunks.items[job], err) ||
        !block_rows_decode(&worker->rows, WANT_BLOCK | WANT_DEATH, err))
        return false;
    const uint64_t *births = block_rows_column(&worker->rows, BLOCK_BIRTH);
    const uint64_t *deaths = block_rows_column(&worker->rows, BLOCK_DEATH);
    worker->selected.count = 0;
    for (uint32_t row = 0; row < worker->rows.count; row++)
        if (births[row] < search->position && deaths[row] >= search->position)
            array_push(&worker->selected, row);
    return dead_set_drop_rows(&search->dead, &worker->rows, &worker->selected, err);
}

static bool visit_live_rows(void *context, void *memory, size_t job, struct error *err) {
    (void)job, (void)err;
    const struct live_search *search = context;
    const struct worker *worker = memory;
    array_each (row, &worker->selected) {
        struct block block = block_rows_block(&worker->rows, *row);
        search->visit(search->context, &block);
    }
    return true;
}

static void add_chunks(struct live_search *search, enum chunk_type type, size_t from, size_t to) {
    struct chunk_slice chunks = trace_chunks(search->trace, type, from, to);
    array_each (chunk, &chunks)
        array_push(&search->chunks, chunk);
}

bool live_blocks_each(const struct trace *trace, uint64_t position,
                      void (*visit)(void *context, const struct block *block), void *context,
                      struct error *err) {
    CLEANUP(live_search_free)
    struct live_search search = {
        .trace = trace, .position = position, .visit = visit, .context = context};
    struct live_spans spans = live_spans_at(trace, position);
    add_chunks(&search, CHUNK_CHECKPOINT, spans.checkpoint, spans.checkpoint + 1);
    add_chunks(&search, CHUNK_BIRTHS, spans.checkpoint + 1, spans.end);
    add_chunks(&search, CHUNK_LOCAL_BLOCKS, spans.whole + 1, spans.end);
    struct parallel_work work = {.job_count = search.chunks.count,
                                 .context = &search,
                                 .worker_bytes = sizeof(struct worker),
                                 .prepare = find_live_rows,
                                 .consume = visit_live_rows,
                                 .free_worker = free_worker};
    return dead_set_load(&search.dead, trace, (struct interval){.from = 0, .to = position},
                         position, err) &&
           parallel_run(&work, err);
}
