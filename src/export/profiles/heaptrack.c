// Version 3 of heaptrack's interpreted format: lines of hex numbers. Strings (s), code places (i),
// stack nodes (t) and pairs of a size and a stack (a) are numbered as they appear; an allocation
// (+) and a free (-) each name such a pair.
#include "analysis/select/scan.h"
#include "analysis/select/sweep.h"
#include "analysis/time/level.h"
#include "base/os/clock.h"
#include "export/escape.h"
#include "export/export.h"
#include "trace/read/note_reader.h"

#include <inttypes.h>
#include <string.h>

// Past this many, the pairs are forgotten and defined again as needed, which bounds memory.
enum { MOST_KNOWN_PAIRS = 1 << 20, PAGE_SIZE_BYTES = 4096, LOOK_AHEAD = 16, FLUSH_BYTES = 1 << 16 };

struct rss_point {
    uint64_t time_ns, bytes;
};

struct converter {
    const struct export *export;
    struct destination *out;
    struct level level;
    struct strings strings;
    u32_array place_of_call, node_of_stack; // The latter holds 1 + the node.
    stack_id_array pending;
    struct map pairs;
    uint32_t place_count, node_count, pair_count;
    uint64_t next_stamp_ns;
    ARRAY(struct rss_point) readings;
    size_t readings_written;
    byte_array lines, text;
};

static void converter_free(struct converter *converter) {
    level_free(&converter->level);
    strings_free(&converter->strings);
    array_free(&converter->place_of_call);
    array_free(&converter->node_of_stack);
    array_free(&converter->pending);
    map_free(&converter->pairs);
    array_free(&converter->readings);
    array_free(&converter->lines);
    array_free(&converter->text);
}

static void flush(struct converter *converter) {
    if (converter->lines.count)
        fwrite_unlocked(converter->lines.items, 1, converter->lines.count, converter->out->stream);
    converter->lines.count = 0;
}

static inline void write_line(struct converter *converter, char kind, const uint64_t *numbers,
                              size_t count) {
    enum { MOST_BYTES_PER_NUMBER = 17 };
    byte_array *lines = &converter->lines;
    if (lines->count > FLUSH_BYTES)
        flush(converter);
    array_reserve(lines, lines->count + 2 + count * MOST_BYTES_PER_NUMBER);
    uint8_t *at = lines->items + lines->count;
    *at++ = (uint8_t)kind;
    for (size_t i = 0; i < count; i++) {
        *at++ = ' ';
        uint64_t number = numbers[i];
        for (int shift = (63 - __builtin_clzll(number | 1)) & ~3; shift >= 0; shift -= 4)
            *at++ = (uint8_t) "0123456789abcdef"[number >> shift & 15];
    }
    *at++ = '\n';
    lines->count = (size_t)(at - lines->items);
}

static uint32_t string_id(struct converter *converter, const char *text) {
    size_t known = strings_count(&converter->strings);
    uint32_t id = strings_add(&converter->strings, text);
    if (id == known) {
        const char *line = escape_line(&converter->text, text, "");
        flush(converter);
        fprintf(converter->out->stream, "s %zx %s\n", strlen(line), line);
    }
    return id;
}

// An inlined call gets a place of its own, so that it shows in every view.
static uint32_t place_of(struct converter *converter, const struct call *call) {
    const struct namer *namer = converter->export->namer;
    const struct catalog *catalog = namer->names.catalog;
    size_t index = (size_t)(call - namer->names.calls.items);
    array_extend(&converter->place_of_call, index + 1);
    if (!converter->place_of_call.items[index]) {
        struct frame frame = *catalog_frame(catalog, call->frame);
        struct text_id path = catalog_module(catalog, frame.module)->path;
        uint32_t module = string_id(converter, catalog_text(catalog, path));
        uint32_t function = string_id(converter, namer_text(namer, call->name));
        uint32_t file = string_id(converter, catalog_text(catalog, call->file));
        write_line(converter, 'i', (uint64_t[]){frame.offset, module, function, file, call->line},
                   5);
        converter->place_of_call.items[index] = ++converter->place_count;
    }
    return converter->place_of_call.items[index];
}

static uint32_t node_of(struct converter *converter, struct stack_id stack) {
    const struct stack *stacks = converter->export->trace->catalog.stacks.items;
    uint32_t *nodes = converter->node_of_stack.items;
    for (; !nodes[stack.value]; stack = stacks[stack.value].parent)
        array_push(&converter->pending, stack);
    uint32_t node = nodes[stack.value] - 1;
    while (converter->pending.count) {
        stack = converter->pending.items[--converter->pending.count];
        struct call_slice calls =
            frame_names_calls(&converter->export->namer->names, stacks[stack.value].frame);
        for (size_t i = calls.count; i-- > 0;) {
            write_line(converter, 't', (uint64_t[]){place_of(converter, &calls.items[i]), node}, 2);
            node = ++converter->node_count;
        }
        nodes[stack.value] = node + 1;
    }
    return node;
}

static uint32_t define_pair(struct converter *converter, struct site_id site, uint64_t size) {
    uint32_t node =
        node_of(converter, catalog_site(&converter->export->trace->catalog, site)->stack);
    write_line(converter, 'a', (uint64_t[]){size, node}, 2);
    if (converter->pairs.count == MOST_KNOWN_PAIRS)
        map_free(&converter->pairs);
    if (size <= UINT32_MAX)
        map_put(&converter->pairs, map_key(site.value, (uint32_t)size), converter->pair_count + 1);
    return ++converter->pair_count;
}

// heaptrack knows nothing of nested heaps. With no bytes, their blocks count but do not weigh
// twice.
static void write_operation(struct converter *converter, char kind, struct site_id site,
                            uint64_t size) {
    size = converter->level.sites[site.value] ? size : 0;
    uint32_t pair =
        size <= UINT32_MAX ? map_get(&converter->pairs, map_key(site.value, (uint32_t)size)) : 0;
    write_line(converter, kind, (uint64_t[]){pair ? pair : define_pair(converter, site, size)}, 1);
}

static void write_time(struct converter *converter, uint64_t time_ns) {
    write_line(converter, 'c', (uint64_t[]){time_ns / NS_PER_MILLISECOND}, 1);
    converter->next_stamp_ns = (time_ns / NS_PER_MILLISECOND + 1) * NS_PER_MILLISECOND;
    for (; converter->readings_written < converter->readings.count; converter->readings_written++) {
        struct rss_point reading = converter->readings.items[converter->readings_written];
        if (reading.time_ns > time_ns)
            break;
        write_line(converter, 'R', (uint64_t[]){reading.bytes / PAGE_SIZE_BYTES}, 1);
    }
}

static void write_changes(void *context, const struct change *changes, size_t count) {
    struct converter *converter = context;
    const struct map *pairs = &converter->pairs;
    for (size_t i = 0; i < count && !converter->out->failure; i++) {
        if (i + LOOK_AHEAD < count && pairs->count) {
            const struct change *later = &changes[i + LOOK_AHEAD];
            __builtin_prefetch(&pairs->slots[map_home(
                pairs, map_key(later->key.site.value, (uint32_t)magnitude(later->bytes)))]);
        }
        if (changes[i].time_ns >= converter->next_stamp_ns)
            write_time(converter, changes[i].time_ns);
        bool is_death = changes[i].is_death;
        write_operation(converter, is_death ? '-' : '+', changes[i].key.site,
                        is_death ? 0 - changes[i].bytes : changes[i].bytes);
    }
}

static bool write_older_blocks(void *context, const struct block_rows *rows,
                               const u32_array *selected, struct error *err) {
    struct converter *converter = context;
    array_each (row, selected)
        write_operation(converter, '+', block_rows_site(rows, *row),
                        block_rows_column(rows, BLOCK_SIZE)[*row]);
    return destination_check(converter->out, err);
}

static bool keep_reading(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct converter *converter = context;
    if (note->kind == NOTE_RSS_READING && note->time_ns >= converter->export->from.time_ns)
        array_push(&converter->readings,
                   (struct rss_point){.time_ns = note->time_ns,
                                      .bytes = note->rss_reading.resident_bytes});
    return true;
}

bool export_heaptrack(const struct export *export, struct destination *out, struct error *err) {
    const struct trace *trace = export->trace;
    if (!trace_require_every_block(trace, "heaptrack's format", err))
        return false;
    const struct selection *selection = &export->filters->selection;
    CLEANUP(converter_free) struct converter converter = {.export = export, .out = out};
    level_init(&converter.level, trace, export->filters);
    array_extend(&converter.node_of_stack, trace->catalog.stacks.count);
    converter.node_of_stack.items[0] = 1;
    // Pair 0 is never used, since heaptrack takes any free of it after a free for a temporary.
    fprintf(out->stream, "v 10400 3\nX %s\nI %x 0\na 0 0\n",
            escape_line(&converter.text, export_title(export), ""), (unsigned)PAGE_SIZE_BYTES);
    array_each (lack, export->lacks)
        fprintf(out->stream, "# warning: %s\n", escape_line(&converter.text, lack->text, ""));
    if (!notes_each(trace, NOTES_RANGES, 0, trace->spans.count, keep_reading, &converter, err))
        return false;
    write_time(&converter, export->from.time_ns);
    struct selection older = selection_live_at(*selection, export->from.first);
    if (!scan_blocks(trace, &older, WANT_SITE | WANT_SIZE, write_older_blocks, &converter, err) ||
        !sweep_run(&(struct sweep){.trace = trace,
                                   .selection = selection,
                                   .positions = export_positions(export),
                                   .keys = KEY_SITE,
                                   .context = &converter,
                                   .on_changes = write_changes},
                   err))
        return false;
    write_time(&converter, export->to.time_ns);
    flush(&converter);
    return true;
}
