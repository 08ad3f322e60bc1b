#include "analysis/select/group_key.h"

#include "trace/read/block_types.h"

uint32_t group_key_part(struct group_key key, unsigned flag) {
    switch (flag) {
    case KEY_SITE:
        return key.site.value;
    case KEY_THREAD:
        return key.thread.value;
    case KEY_SCOPE:
        return key.scope.value;
    case KEY_TYPE:
        return key.type.value;
    case KEY_SIZE:
        return key.size_class;
    default:
        return key.lifetime_class;
    }
}

unsigned group_key_columns(unsigned keys) {
    unsigned wanted = WANT_SIZE;
    if (keys & KEY_SITE)
        wanted |= WANT_SITE;
    if (keys & KEY_THREAD)
        wanted |= WANT_THREAD;
    if (keys & KEY_SCOPE)
        wanted |= WANT_SCOPE;
    if (keys & KEY_LIFETIME)
        wanted |= WANT_BIRTH_TIME | WANT_DEATH_TIME;
    if (keys & KEY_TYPE)
        wanted |= WANT_TYPE | WANT_BIRTH | WANT_SITE;
    return wanted;
}

static uint16_t lifetime_class(const struct block_rows *rows, size_t row) {
    if (block_rows_column(rows, BLOCK_DEATH)[row] == POSITION_NEVER)
        return LIFETIME_NEVER_FREED;
    uint64_t birth_ns = block_rows_column(rows, BLOCK_BIRTH_TIME)[row];
    return power_class((block_rows_death_ns(rows, row) - birth_ns) / 1000);
}

static struct text_id type_of(const struct block_rows *rows, size_t row) {
    return block_types_find(rows->trace, block_rows_column(rows, BLOCK_BIRTH)[row],
                            block_rows_site(rows, row), block_rows_column(rows, BLOCK_SIZE)[row]);
}

struct group_key group_key_of(unsigned keys, const struct block_rows *rows, size_t row) {
    const struct table *table = &rows->table;
    return (struct group_key){
        .site = keys & KEY_SITE ? block_rows_site(rows, row) : NO_SITE,
        .thread = keys & KEY_THREAD ? block_rows_thread(rows, row) : NO_THREAD,
        .scope = keys & KEY_SCOPE ? block_rows_scope(rows, row) : NO_SCOPE,
        .type = keys & KEY_TYPE ? type_of(rows, row) : (struct text_id){0},
        .size_class = keys & KEY_SIZE ? power_class(table_value(table, row, BLOCK_SIZE)) : 0,
        .lifetime_class = keys & KEY_LIFETIME ? lifetime_class(rows, row) : 0};
}
