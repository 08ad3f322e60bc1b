#include "trace/read/block_rows.h"

void block_rows_free(struct block_rows *rows) {
    table_free(&rows->table);
    span_times_free(&rows->times);
    array_free(&rows->last_free_stack);
}

bool block_rows_load(struct block_rows *rows, const struct trace *trace, const struct chunk *chunk,
                     struct error *err) {
    rows->trace = trace;
    rows->decoded = 0;
    rows->count = chunk ? chunk->rows : 0;
    return !chunk || table_load(&rows->table, trace->source, chunk, err);
}

static const struct span *span_of(const struct block_rows *rows) {
    return &rows->trace->spans.items[rows->table.chunk.span];
}

static bool has_older_blocks(const struct block_rows *rows) {
    return rows->table.chunk.type == CHUNK_DEATHS || rows->table.chunk.type == CHUNK_CHECKPOINT;
}

static bool has_deaths(const struct block_rows *rows) {
    return rows->table.chunk.type == CHUNK_DEATHS || rows->table.chunk.type == CHUNK_LOCAL_BLOCKS;
}

static bool all_below(const uint64_t *values, size_t count, uint64_t limit) {
    uint64_t most = 0;
    for (size_t row = 0; row < count; row++)
        most = max_u64(most, values[row]);
    return most < limit;
}

// These undo what trace/write/file/block_writer.c did to each column, in place.
static bool restore_births(const struct block_rows *rows, uint64_t *values) {
    struct interval span = span_of(rows)->positions;
    uint64_t limit = rows->table.chunk.type == CHUNK_DEATHS ? span.from : span.to;
    uint64_t birth = has_older_blocks(rows) ? 0 : span.from;
    if (!all_below(values, rows->count, limit))
        return false;
    for (size_t row = 0; row < rows->count; row++) {
        birth += values[row];
        values[row] = birth;
    }
    return birth < limit;
}

static bool restore_deaths(const struct block_rows *rows, uint64_t *values) {
    struct interval span = span_of(rows)->positions;
    const uint64_t *births = block_rows_column(rows, BLOCK_BIRTH);
    if (!all_below(values, rows->count, TABLE_MAX_ROWS))
        return false;
    if (!has_deaths(rows)) {
        for (size_t row = 0; row < rows->count; row++)
            values[row] = POSITION_NEVER;
        return true;
    }
    bool is_local = rows->table.chunk.type == CHUNK_LOCAL_BLOCKS;
    for (size_t row = 0; row < rows->count; row++)
        values[row] += is_local ? births[row] : span.from;
    return all_below(values, rows->count, span.to);
}

static void restore_addresses(const struct block_rows *rows, uint64_t *values) {
    const uint64_t *sizes = block_rows_column(rows, BLOCK_SIZE);
    uint64_t last[ADDRESS_CLASSES] = {0};
    for (size_t row = 0, count = rows->count; row < count; row++) {
        uint64_t *previous = &last[address_class(sizes[row])];
        *previous += zigzag_decode(values[row]);
        values[row] = *previous;
    }
}

static void restore_birth_times(const struct block_rows *rows, uint64_t *values) {
    const uint64_t *births = block_rows_column(rows, BLOCK_BIRTH);
    uint64_t first = span_of(rows)->positions.from, tick = 0;
    if (!has_older_blocks(rows)) {
        for (size_t row = 0; row < rows->count; row++)
            values[row] = rows->times.ns[births[row] - first];
        return;
    }
    for (size_t row = 0; row < rows->count; row++) {
        tick += values[row];
        values[row] = tick * rows->trace->tick_ns;
    }
}

static void restore_free_stacks(struct block_rows *rows, uint64_t *values) {
    const uint64_t *sites = block_rows_column(rows, BLOCK_SITE);
    rows->last_free_stack.count = 0;
    array_extend(&rows->last_free_stack,
                 (size_t)min_u64(rows->trace->catalog.sites.count, FREE_STACK_MEMORY));
    for (size_t row = 0; row < rows->count; row++) {
        uint32_t *last = &rows->last_free_stack.items[sites[row] % FREE_STACK_MEMORY];
        values[row] = values[row] ? values[row] - 1 : *last;
        *last = (uint32_t)values[row];
    }
}

static bool are_sites(const struct block_rows *rows, const uint64_t *values) {
    uint64_t most = 0;
    for (size_t row = 0; row < rows->count; row++)
        most = max_u64(most, values[row] - 1); // Site 0 wraps around, and fails too.
    return most < rows->trace->catalog.sites.count - 1;
}

// Turns a column as stored into its values, and checks them.
static bool restore(struct block_rows *rows, enum block_column column) {
    const struct catalog *catalog = &rows->trace->catalog;
    uint64_t *values = rows->table.columns[column].items;
    switch (column) {
    case BLOCK_BIRTH:
        return restore_births(rows, values);
    case BLOCK_DEATH:
        return restore_deaths(rows, values);
    case BLOCK_ADDRESS:
        restore_addresses(rows, values);
        return true;
    case BLOCK_SITE:
        return are_sites(rows, values);
    case BLOCK_THREAD:
        return all_below(values, rows->count, catalog->threads.count);
    case BLOCK_SCOPE:
        return all_below(values, rows->count, catalog->scopes.count);
    case BLOCK_BIRTH_TIME:
        restore_birth_times(rows, values);
        return true;
    case BLOCK_FREE_STACK:
        restore_free_stacks(rows, values);
        return all_below(values, rows->count, catalog->stacks.count);
    case BLOCK_FREE_THREAD:
        for (size_t row = 0; row < rows->count; row++)
            values[row] ^= block_rows_column(rows, BLOCK_THREAD)[row];
        return all_below(values, rows->count, catalog->threads.count);
    default:
        return true;
    }
}

// A column depends only on earlier ones.
static unsigned with_dependencies(const struct block_rows *rows, unsigned wanted) {
    if (wanted & WANT_DEATH_TIME)
        wanted |= WANT_DEATH;
    if (wanted & WANT_FREE_THREAD)
        wanted |= WANT_THREAD;
    if (wanted & WANT_FREE_STACK)
        wanted |= WANT_SITE;
    if (wanted & WANT_ADDRESS)
        wanted |= WANT_SIZE;
    if (wanted & WANT_SIZE && catalog_sample_bytes(&rows->trace->catalog))
        wanted |= WANT_BIRTH; // A sample's weight depends on it.
    if (wanted & (WANT_BIRTH_TIME | WANT_DEATH) && !has_older_blocks(rows))
        wanted |= WANT_BIRTH;
    return wanted;
}

bool block_rows_decode(struct block_rows *rows, unsigned wanted, struct error *err) {
    if (rows->count == 0)
        return true;
    wanted = with_dependencies(rows, wanted) & ~rows->decoded;
    bool needs_times = (wanted & WANT_BIRTH_TIME && !has_older_blocks(rows)) ||
                       (wanted & WANT_DEATH_TIME && has_deaths(rows));
    if (needs_times && !span_times_load(&rows->times, rows->trace, rows->table.chunk.span, err))
        return false;
    for (enum block_column column = 0; column < BLOCK_COLUMNS; column++) {
        if (!(wanted & 1u << column))
            continue;
        if (!table_decode(&rows->table, column, err))
            return false;
        if (!restore(rows, column))
            return chunk_damaged(&rows->table.chunk, err);
    }
    rows->decoded |= wanted;
    return true;
}

uint64_t block_rows_death_ns(const struct block_rows *rows, size_t row) {
    if (!has_deaths(rows))
        return rows->trace->end_ns;
    return rows->times
        .ns[table_value(&rows->table, row, BLOCK_DEATH) - span_of(rows)->positions.from];
}

struct block block_rows_block(const struct block_rows *rows, size_t row) {
    const struct table *table = &rows->table;
    return (struct block){.address = table_value(table, row, BLOCK_ADDRESS),
                          .size = table_value(table, row, BLOCK_SIZE),
                          .birth_ns = table_value(table, row, BLOCK_BIRTH_TIME),
                          .birth = table_value(table, row, BLOCK_BIRTH) & BLOCK_BIRTH_MASK,
                          .is_from_realloc =
                              table_value(table, row, BLOCK_FLAGS) & BLOCK_FROM_REALLOC,
                          .growth = table_value(table, row, BLOCK_GROWTH) & BLOCK_MAX_GROWTH,
                          .site = block_rows_site(rows, row),
                          .thread = block_rows_thread(rows, row),
                          .scope = block_rows_scope(rows, row)};
}

struct death block_rows_death(const struct block_rows *rows, size_t row) {
    const struct table *table = &rows->table;
    uint64_t flags = table_value(table, row, BLOCK_FLAGS);
    return (struct death){.position = table_value(table, row, BLOCK_DEATH),
                          .time_ns = block_rows_death_ns(rows, row),
                          .stack = {(uint32_t)table_value(table, row, BLOCK_FREE_STACK)},
                          .thread = {(uint32_t)table_value(table, row, BLOCK_FREE_THREAD)},
                          .cause = flags >> BLOCK_CAUSE_SHIFT & BLOCK_CAUSE_MASK,
                          .form = flags >> BLOCK_FREE_FORM_SHIFT & BLOCK_FREE_FORM_MASK,
                          .is_temporary = flags & BLOCK_IS_TEMPORARY};
}
