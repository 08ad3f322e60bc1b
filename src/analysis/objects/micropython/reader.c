#include "analysis/objects/micropython/reader.h"

#include "analysis/objects/micropython/areas.h"
#include "analysis/objects/micropython/heap_map.h"
#include "analysis/objects/micropython/link/details.h"
#include "analysis/objects/micropython/link/link.h"
#include "analysis/objects/micropython/link/names.h"
#include "analysis/objects/micropython/parse/gc_table.h"
#include "analysis/objects/micropython/parse/load.h"
#include "analysis/objects/micropython/parse/mem_info.h"
#include "analysis/objects/micropython/parse/parser.h"
#include "analysis/objects/micropython/words.h"
#include "base/text/encoding.h"

#include <inttypes.h>
#include <string.h>

enum { DEVICE_BLOCK_BYTES = 16, EMULATOR_BLOCK_BYTES = 32 };

static struct error *add_warning(struct dump *dump) {
    array_extend(&dump->warnings, dump->warnings.count + 1);
    return array_last(&dump->warnings);
}

static bool refuse_text(const struct dump_text *text, struct error *err) {
    if (text->flaw)
        error_set(err, "%s", text->flaw);
    else if (!text->bytes.count)
        error_set(err, "it is empty");
    else
        error_set(err, "no line of it starts an object dump");
    bool has_zero_bytes = text->bytes.count && memchr(text->bytes.items, 0, text->bytes.count);
    return error_add_hint(
        err,
        "give the JSON array that Trezor's meminfo() writes, a console log that "
        "holds one or the output of micropython.mem_info(1), or the name of a trace%s",
        has_zero_bytes ? "; this is not UTF-8 text, so if it is a dump, " ENCODING_REMEDY : "");
}

static bool choose(struct dump *dump, const struct dump_text *text, uint64_t number,
                   struct error *err) {
    if (!dump->dump_count)
        return refuse_text(text, err);
    if (number > dump->dump_count) {
        error_set(err, "it has no dump number %" PRIu64, number);
        return error_add_hint(err, "it holds %" PRIu64, dump->dump_count);
    }
    dump->number = number ? number : dump->dump_count;
    if (!number && dump->dump_count > 1) {
        struct error *warning = add_warning(dump);
        error_set(warning, "the file holds %" PRIu64 " dumps, and this is the last",
                  dump->dump_count);
        error_add_hint(warning, "choose with --dump 1 to --dump %" PRIu64, dump->dump_count);
    }
    dump->file_flaw = text->flaw;
    if (text->flaw) {
        struct error *warning = add_warning(dump);
        error_damaged(warning, "%s, so the end may be missing or wrong", text->flaw);
        error_add_hint(warning, "copy or pack the file again");
    }
    return true;
}

static bool read_mem_info(struct dump *dump, const struct dump_text *text, uint64_t number,
                          byte_array *copy, struct error *err) {
    CLEANUP(array_cleanup)
    mem_info_places places = mem_info_locate(
        (struct slice){.start = (const char *)text->bytes.items, .length = text->bytes.count});
    dump->dialect = DIALECT_MEM_INFO;
    dump->dump_count = places.count;
    if (!choose(dump, text, number, err) || !places.count ||
        !mem_info_parse(dump, places.items[dump->number - 1], err))
        return false;
    if (copy)
        mem_info_copy(places.items[dump->number - 1], copy);
    uint64_t lost_blocks = dump_read_areas(dump);
    if (lost_blocks) {
        struct error *warning = add_warning(dump);
        error_damaged(warning,
                      "lines of the map are lost or damaged, so %" PRIu64
                      " blocks count as neither free nor objects",
                      lost_blocks);
        error_add_hint(warning, "capture it again, with flow control or at a lower baud rate");
    }
    if (dump->is_cut) {
        struct error *warning = add_warning(dump);
        error_damaged(warning, "the map is shorter than the heap, so its totals are too low");
        error_add_hint(warning, "let it finish before saving the log");
    }
    if (dump->entries.count)
        return true;
    error_set(err, "the map of mem_info(1) shows no object");
    return error_add_hint(err, "copy all of it, from the line `GC: total:` on");
}

// Empty lines stand for those before the dump, so that messages give the file's line numbers.
static void copy_dump(byte_array *copy, const char *text_start, struct dump_place place,
                      const char *end, struct slice gc_table) {
    for (const char *at = text_start; at < place.prefix.start; at++)
        if (*at == '\n')
            array_push(copy, '\n');
    bytes_append(copy, place.prefix.start, (size_t)(end - place.prefix.start));
    if (gc_table.length)
        array_push(copy, '\n');
    bytes_append(copy, gc_table.start, gc_table.length);
}

// The text is the largest thing that we hold, so it goes before the graph is made.
static bool read_text(struct dump *dump, struct source *source, uint64_t number, byte_array *copy,
                      struct error *err) {
    CLEANUP(dump_text_free) struct dump_text text = {0};
    if (!dump_text_load(&text, source, err))
        return false;
    const char *start = (const char *)text.bytes.items;
    CLEANUP(array_cleanup)
    dump_places places = dump_locate((struct slice){.start = start, .length = text.bytes.count});
    if (!places.count)
        return read_mem_info(dump, &text, number, copy, err);
    dump->dump_count = places.count;
    if (!choose(dump, &text, number, err))
        return false;
    struct dump_place place = places.items[dump->number - 1];
    const char *rest;
    if (!dump_parse(dump, place, start, &rest, err))
        return false;
    struct slice gc_table = gc_table_read(
        &dump->gc, (struct slice){.start = rest, .length = (size_t)(place.end - rest)});
    if (copy)
        copy_dump(copy, start, place, rest, gc_table);
    if (dump->entries.count)
        return true;
    error_set(err, "the dump %s", dump->is_cut ? "is cut before its first object" : "is empty");
    return error_add_hint(err, dump->dump_count > 1 ? "choose another with --dump"
                                                    : "take the dump again");
}

// A table that is cut, or is of another heap, would give a wrong largest free run.
static void check_gc_table(struct dump *dump) {
    struct gc_table *table = &dump->gc;
    if (!table->blocks)
        return;
    uint64_t skipped = (dump->heap_address - table->address) / dump->block_bytes;
    if (dump->heap_address >= table->address && skipped + dump->heap_blocks <= table->blocks) {
        if (!dump->has_header) {
            dump->heap_address = table->address;
            dump->heap_blocks = table->blocks;
            dump->map_rows += (skipped + DUMP_ROW_BLOCKS - 1) / DUMP_ROW_BLOCKS;
        }
        return;
    }
    struct error *warning = add_warning(dump);
    error_set(warning, "the GC's table does not cover the dump's heap, so it is left out");
    error_add_hint(warning, "let it finish before saving the log");
    gc_table_free(table);
}

// Functions share these, so each address counts once.
static void count_code(struct dump *dump) {
    static const struct {
        enum dump_word pointer, blocks;
    } parts[] = {{.pointer = WORD_CODE_PTR, .blocks = WORD_CODE_ALLOC},
                 {.pointer = WORD_CONST_TABLE_PTR, .blocks = WORD_CONST_TABLE_ALLOC},
                 {.pointer = WORD_QSTR_TABLE_PTR, .blocks = WORD_QSTR_TABLE_ALLOC}};
    CLEANUP(map_free) struct map counted = {0};
    for (uint32_t object = 0; object < dump->entries.count; object++) {
        if (dump->entries.items[object].type != WORD_FUNCTION)
            continue;
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            const struct dump_value *pointer = dump_field_value(dump, object, parts[i].pointer);
            const struct dump_value *size = dump_field_value(dump, object, parts[i].blocks);
            if (!pointer || !size || size->kind != VALUE_NUMBER || pointer->target != GRAPH_NONE ||
                map_get(&counted, pointer->data))
                continue;
            map_put(&counted, pointer->data, 1);
            uint64_t blocks = strtoull(dump_text(dump, size->data), NULL, 10);
            dump->code_bytes += min_u64(blocks, DUMP_MOST_BLOCKS) * dump->block_bytes;
        }
    }
}

static bool read_dump(struct dump *dump, struct source *source, uint64_t number, byte_array *copy,
                      struct error *err) {
    dump_add_words(&dump->graph->texts);
    dump->empty_text = strings_add_empty(&dump->graph->texts);
    if (!read_text(dump, source, number, copy, err))
        return false;
    if (!dump->has_header && !dump->areas.count)
        dump->block_bytes =
            dump->dialect == DIALECT_DEVICE ? DEVICE_BLOCK_BYTES : EMULATOR_BLOCK_BYTES;
    dump_link(dump);
    if (!dump->areas.count) {
        if (!dump_find_heap(dump, err))
            return false;
        check_gc_table(dump);
    }
    count_code(dump);
    dump_name_objects(dump);
    dump_describe(dump);
    return true;
}

struct dump *dump_read(struct source *source, uint64_t number, struct graph *graph,
                       struct error *err) {
    return dump_read_and_copy(source, number, graph, NULL, err);
}

struct dump *dump_read_and_copy(struct source *source, uint64_t number, struct graph *graph,
                                byte_array *copy, struct error *err) {
    struct dump *dump = memory_zeroed(1, sizeof *dump);
    dump->graph = graph;
    if (read_dump(dump, source, number, copy, err))
        return dump;
    error_add_context(err, "cannot read %s", source->name);
    dump_free(dump);
    return NULL;
}
