#include "trace/write/trim/used_catalog.h"

#include "base/os/parallel.h"
#include "trace/read/block_rows.h"
#include "trace/read/note_reader.h"

#include <stdatomic.h>
#include <string.h>

// Any thread may add to it. Id 0 counts as used.
struct id_set {
    atomic_bool *is_used;
    atomic_size_t unused; // Once this is 0, there is no need to read on.
};

struct usage {
    struct id_set sites, threads, scopes;
};

static void usage_free(struct usage *usage) {
    free(usage->sites.is_used);
    free(usage->threads.is_used);
    free(usage->scopes.is_used);
}

static void id_set_init(struct id_set *set, size_t count) {
    set->is_used = memory_zeroed(count, sizeof *set->is_used);
    set->is_used[0] = true;
    set->unused = count - 1;
}

static void id_set_add(struct id_set *set, uint64_t id) {
    if (!atomic_load_explicit(&set->is_used[id], memory_order_relaxed) &&
        !atomic_exchange(&set->is_used[id], true))
        set->unused--;
}

static void add_column(struct id_set *set, const struct block_rows *rows,
                       enum block_column column) {
    const uint64_t *ids = block_rows_column(rows, column);
    for (size_t row = 0; row < rows->count; row++)
        id_set_add(set, ids[row]);
}

static bool scan_blocks(struct usage *usage, struct block_rows *rows, const struct trace *trace,
                        const struct chunk *chunk, struct error *err) {
    bool has_deaths = chunk->type == CHUNK_LOCAL_BLOCKS || chunk->type == CHUNK_DEATHS;
    unsigned wanted = 0;
    if (usage->threads.unused)
        wanted |= has_deaths ? WANT_THREAD | WANT_FREE_THREAD : WANT_THREAD;
    // An older block's scope has been seen at its birth, or in the first checkpoint.
    if (usage->scopes.unused && chunk->type != CHUNK_DEATHS)
        wanted |= WANT_SCOPE;
    if (!wanted)
        return true;
    if (!block_rows_load(rows, trace, chunk, err) || !block_rows_decode(rows, wanted, err))
        return false;
    if (wanted & WANT_THREAD)
        add_column(&usage->threads, rows, BLOCK_THREAD);
    if (wanted & WANT_FREE_THREAD)
        add_column(&usage->threads, rows, BLOCK_FREE_THREAD);
    if (wanted & WANT_SCOPE)
        add_column(&usage->scopes, rows, BLOCK_SCOPE);
    return true;
}

static bool scan_sites(struct usage *usage, struct table *table, const struct trace *trace,
                       const struct chunk *chunk, struct error *err) {
    if (!usage->sites.unused)
        return true;
    if (!table_load(table, trace->source, chunk, err) || !table_decode(table, CHANGE_SITE, err))
        return false;
    uint64_t site = 0;
    for (size_t row = 0; row < chunk->rows; row++) {
        site += table_value(table, row, CHANGE_SITE);
        if (site >= trace->catalog.sites.count)
            return chunk_damaged(chunk, err);
        id_set_add(&usage->sites, site);
    }
    return true;
}

struct scan {
    struct usage *usage;
    struct span_run run;
};

static bool scan_span(const void *context, void *memory, size_t job, struct error *err) {
    // The first span has the blocks that the part starts with; the others, what changes.
    static const enum chunk_type of_first[] = {CHUNK_SITE_TOTALS, CHUNK_CHECKPOINT, 0};
    static const enum chunk_type of_others[] = {CHUNK_SITE_CHANGES, CHUNK_LOCAL_BLOCKS,
                                                CHUNK_BIRTHS, CHUNK_DEATHS, 0};
    const struct scan *scan = context;
    const struct trace *trace = scan->run.trace;
    struct block_rows *rows = memory;
    size_t span = scan->run.first + job;
    for (const enum chunk_type *type = span ? of_others : of_first; *type; type++) {
        bool has_sites = *type == CHUNK_SITE_TOTALS || *type == CHUNK_SITE_CHANGES;
        struct chunk_slice chunks = trace_chunks(trace, *type, span, span + 1);
        array_each (chunk, &chunks)
            if (has_sites ? !scan_sites(scan->usage, &rows->table, trace, chunk, err)
                          : !scan_blocks(scan->usage, rows, trace, chunk, err))
                return false;
    }
    return true;
}

static bool scan_note(void *usage, const struct note *note, struct error *err) {
    (void)err;
    id_set_add(&((struct usage *)usage)->threads, note->thread.value);
    return true;
}

static bool consume_nothing(void *context, void *memory, size_t job, struct error *err) {
    (void)context, (void)memory, (void)job, (void)err;
    return true;
}

static void free_rows(void *rows) {
    block_rows_free(rows);
}

static bool scan_run(struct usage *usage, struct span_run run, struct error *err) {
    for (enum note_group group = 0; group < NOTE_GROUP_COUNT; group++)
        if (usage->threads.unused &&
            !notes_each(run.trace, group, run.first, run.end, scan_note, usage, err))
            return false;
    struct parallel_work work = {.job_count = run.end - run.first,
                                 .context = &(struct scan){.usage = usage, .run = run},
                                 .worker_bytes = sizeof(struct block_rows),
                                 .prepare = scan_span,
                                 .consume = consume_nothing,
                                 .free_worker = free_rows};
    return parallel_run(&work, err);
}

// How many ids there are up to and with the last that is used.
static size_t used_length(const struct id_set *set, size_t count) {
    while (!set->is_used[count - 1])
        count--;
    return count;
}

static void blank_sites(struct catalog *catalog, const struct id_set *used) {
    size_t count = used_length(used, catalog->sites.count), blanks = 0;
    // A site must have a heap, so a blank one borrows that of the last.
    struct site blank = {.heap = catalog->sites.items[count - 1].heap};
    for (size_t id = 1; id < count; id++) {
        if (!used->is_used[id]) {
            catalog->sites.items[id] = blank;
            blanks++;
        }
    }
    catalog->sites.count = count;
    catalog_set_property(catalog, PROPERTY_UNUSED_SITES, blanks, NULL);
}

static void blank_threads(struct catalog *catalog, const struct id_set *used) {
    size_t count = used_length(used, catalog->threads.count), blanks = 0;
    for (size_t id = 1; id < count; id++) {
        if (!used->is_used[id]) {
            catalog->threads.items[id] = (struct thread){0};
            blanks++;
        }
    }
    catalog->threads.count = count;
    catalog_set_property(catalog, PROPERTY_UNUSED_THREADS, blanks, NULL);
}

// A scope's parent has a lower id, so it is marked before its own turn comes.
static void blank_scopes(struct catalog *catalog, struct id_set *used) {
    catalog->scopes.count = used_length(used, catalog->scopes.count);
    for (size_t id = catalog->scopes.count - 1; id > 0; id--) {
        if (used->is_used[id])
            id_set_add(used, catalog->scopes.items[id].parent.value);
        else
            catalog->scopes.items[id] = (struct scope){0};
    }
}

bool used_catalog_make(struct catalog *catalog, const struct span_run *runs, size_t run_count,
                       struct error *err) {
    const struct catalog whole = *catalog;
    memset(&catalog->sites, 0, sizeof catalog->sites);
    memset(&catalog->threads, 0, sizeof catalog->threads);
    memset(&catalog->scopes, 0, sizeof catalog->scopes);
    array_copy(&catalog->sites, &whole.sites);
    array_copy(&catalog->threads, &whole.threads);
    array_copy(&catalog->scopes, &whole.scopes);

    CLEANUP(usage_free) struct usage usage = {0};
    id_set_init(&usage.sites, catalog->sites.count);
    id_set_init(&usage.threads, catalog->threads.count);
    id_set_init(&usage.scopes, catalog->scopes.count);
    for (size_t i = 0; i < run_count; i++)
        if (!scan_run(&usage, runs[i], err))
            return false;
    blank_sites(catalog, &usage.sites);
    blank_threads(catalog, &usage.threads);
    blank_scopes(catalog, &usage.scopes);
    return true;
}

void used_catalog_free(struct catalog *catalog) {
    array_free(&catalog->sites);
    array_free(&catalog->threads); // Their names are still the trace's.
    array_free(&catalog->scopes);
}
