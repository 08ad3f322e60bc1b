#include "export/parquet/fleet_blocks.h"

#include "analysis/select/scan.h"

enum column {
    SITE,
    SIZE,
    ADDRESS,
    BIRTH_NS,
    DEATH_NS,
    BIRTH_POSITION,
    DEATH_POSITION,
    THREAD,
    SCOPE,
    COLUMN_COUNT
};

struct block_table {
    struct fleet *fleet;
    struct parquet_file file;
    u32_array thread_texts;
};

static void block_table_free(struct block_table *table) {
    parquet_free(&table->file);
    array_free(&table->thread_texts);
}

static void gather(uint64_t *out, const uint64_t *values, const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = values[rows[i]];
}

static void gather_sites_and_threads(struct block_table *table, const struct block_rows *blocks,
                                     const uint32_t *rows, size_t count) {
    const struct site_id *merged_sites = table->fleet->merged_sites.items;
    uint64_t *sites = parquet_room(&table->file, SITE);
    uint64_t *threads = parquet_room(&table->file, THREAD);
    for (size_t i = 0; i < count; i++) {
        sites[i] = merged_sites[block_rows_site(blocks, rows[i]).value].value;
        threads[i] = table->thread_texts.items[block_rows_thread(blocks, rows[i]).value];
    }
}

static void gather_deaths(struct block_table *table, const struct block_rows *blocks,
                          const uint32_t *rows, size_t count) {
    const uint64_t *deaths = block_rows_column(blocks, BLOCK_DEATH);
    uint64_t *positions = parquet_room(&table->file, DEATH_POSITION);
    uint64_t *times_ns = parquet_room(&table->file, DEATH_NS);
    uint64_t end = table->fleet->export->to.end;
    for (size_t i = 0; i < count; i++) {
        bool dies = deaths[rows[i]] < end;
        positions[i] = dies ? deaths[rows[i]] : PARQUET_NULL;
        times_ns[i] = dies ? block_rows_death_ns(blocks, rows[i]) : PARQUET_NULL;
    }
}

static bool add_blocks(void *context, const struct block_rows *blocks, const u32_array *selected,
                       struct error *err) {
    static const struct {
        enum column to;
        enum block_column from;
    } copied[] = {{.to = SIZE, .from = BLOCK_SIZE},
                  {.to = ADDRESS, .from = BLOCK_ADDRESS},
                  {.to = BIRTH_NS, .from = BLOCK_BIRTH_TIME},
                  {.to = BIRTH_POSITION, .from = BLOCK_BIRTH},
                  {.to = SCOPE, .from = BLOCK_SCOPE}};
    struct block_table *table = context;
    const struct fleet *fleet = table->fleet;
    struct parquet_file *file = &table->file;
    for (size_t done = 0, count; done < selected->count; done += count) {
        const uint32_t *rows = selected->items + done;
        count = parquet_reserve(file, selected->count - done);
        for (size_t i = 0; i < COUNT_OF(copied); i++)
            gather(parquet_room(file, copied[i].to), block_rows_column(blocks, copied[i].from),
                   rows, count);
        gather_sites_and_threads(table, blocks, rows, count);
        gather_deaths(table, blocks, rows, count);
        const uint64_t *scopes = parquet_room(file, SCOPE);
        for (size_t i = 0; i < count; i++)
            fleet->is_scope_used[scopes[i]] = true;
        if (!parquet_add_reserved(file, count, err))
            return false;
    }
    return true;
}

static bool write_blocks(struct fleet *fleet, struct error *err) {
    const struct export *export = fleet->export;
    const struct parquet_column columns[COLUMN_COUNT] = {
        [SITE] = {.name = "site_id", .type = PARQUET_LISTED, .numbers = &fleet->site_ids},
        [SIZE] = {.name = "size"},
        [ADDRESS] = {.name = "address"},
        [BIRTH_NS] = {.name = "birth_ns"},
        [DEATH_NS] = {.name = "death_ns", .is_optional = true},
        [BIRTH_POSITION] = {.name = "birth_position"},
        [DEATH_POSITION] = {.name = "death_position", .is_optional = true},
        [THREAD] = {.name = "thread", .type = PARQUET_TEXT, .texts = &fleet->texts},
        [SCOPE] = {.name = "scope_id"}};
    CLEANUP(block_table_free) struct block_table table = {.fleet = fleet};
    array_each (thread, &export->trace->catalog.threads)
        array_push(&table.thread_texts, fleet_text(fleet, thread->name ? thread->name : "thread"));
    struct selection selection = export->filters->selection;
    selection.born.to = min_u64(selection.born.to, export->to.end);
    selection.died.from = max_u64(selection.died.from, export->from.first);
    unsigned wanted = (WANT_BLOCK & ~(WANT_FLAGS | WANT_GROWTH)) | WANT_DEATH_TIME;
    return fleet_create(fleet, &table.file, "blocks", columns, COLUMN_COUNT, err) &&
           scan_blocks(export->trace, &selection, wanted, add_blocks, &table, err) &&
           parquet_close(&table.file, err);
}

static bool write_scopes(struct fleet *fleet, struct error *err) {
    const struct catalog *catalog = &fleet->export->trace->catalog;
    const struct parquet_column columns[] = {
        {.name = "scope_id"},
        {.name = "depth"},
        {.name = "kind", .type = PARQUET_TEXT, .texts = &fleet->texts},
        {.name = "text", .type = PARQUET_TEXT, .texts = &fleet->texts}};
    CLEANUP(parquet_free) struct parquet_file file = {0};
    bool is_written = fleet_create(fleet, &file, "scopes", columns, COUNT_OF(columns), err);
    for_each_id (struct scope_id, id, &catalog->scopes) {
        if (!fleet->is_scope_used[id.value])
            continue;
        uint64_t depth = 0;
        for (struct scope_id at = id; is_written && id_is_set(at);
             at = catalog_scope(catalog, at)->parent) {
            const struct scope *scope = catalog_scope(catalog, at);
            is_written =
                parquet_add_row(&file,
                                (uint64_t[]){id.value, depth++,
                                             fleet_text(fleet, catalog_text(catalog, scope->kind)),
                                             fleet_text(fleet, catalog_text(catalog, scope->text))},
                                err);
        }
    }
    return is_written && parquet_close(&file, err);
}

bool fleet_write_blocks(struct fleet *fleet, struct error *err) {
    fleet->is_scope_used = memory_zeroed(fleet->export->trace->catalog.scopes.count, sizeof(bool));
    return write_blocks(fleet, err) && write_scopes(fleet, err);
}
