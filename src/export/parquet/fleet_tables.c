#include "export/parquet/fleet_tables.h"

#include "export/escape.h"

void fleet_free(struct fleet *fleet) {
    strings_free(&fleet->texts);
    array_free(&fleet->scratch);
    merger_free(&fleet->merger);
    array_free(&fleet->merged_sites);
    array_free(&fleet->site_ids);
    array_free(&fleet->stack_ids);
    free(fleet->is_scope_used);
}

uint32_t fleet_text(struct fleet *fleet, const char *text) {
    return strings_add(&fleet->texts, escape_unicode(&fleet->scratch, text));
}

bool fleet_create(const struct fleet *fleet, struct parquet_file *file, const char *table,
                  const struct parquet_column *columns, size_t column_count, struct error *err) {
    CLEANUP(memory_cleanup) char *path = memory_format("%s/%s.parquet", fleet->draft, table);
    return parquet_create(file, path, columns, column_count, err);
}
