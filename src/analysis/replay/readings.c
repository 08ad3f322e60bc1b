#include "analysis/replay/readings.h"

#include "analysis/space/layout.h"

enum { STRETCH_COUNT = 2048 };

void reading_splitter_free(struct reading_splitter *splitter) {
    array_free(&splitter->readings);
    range_state_free(&splitter->ranges);
    range_map_free(&splitter->malloc_pages);
}

void reading_splitter_add_block(struct reading_splitter *splitter, const struct heap_call *call) {
    struct range pages = {
        .start = page_start(call->address),
        .end = page_end_of_block(call->address, add_saturating(call->address, call->size))};
    uint64_t number = pages.start / PAGE_BYTES;
    uint64_t *known = &splitter->known_pages[number % KNOWN_PAGE_COUNT];
    if (*known == number + 1 && pages.end - pages.start == PAGE_BYTES)
        return;
    *known = number + 1;
    const struct range *around = range_map_at(&splitter->malloc_pages, pages.start);
    if (!around || around->end < pages.end)
        range_map_join(&splitter->malloc_pages, pages);
}

// A mapping that the program makes itself is malloc's only once blocks appear in it, as they do
// with an allocator that is linked in.
static void add_mapping(struct reading_splitter *splitter, const struct map_note *map) {
    struct range pages = range_of(map->address, map->size, 0);
    if (map->mapping == MAPPING_ALLOCATOR) {
        range_map_join(&splitter->malloc_pages, pages);
        return;
    }
    range_map_clear(&splitter->malloc_pages, pages.start, pages.end);
    for (uint64_t i = 0; i <= min_u64(map->size / PAGE_BYTES, KNOWN_PAGE_COUNT); i++)
        splitter->known_pages[(pages.start / PAGE_BYTES + i) % KNOWN_PAGE_COUNT] = 0;
}

static uint64_t malloc_bytes_in(const struct reading_splitter *splitter,
                                const struct range *pages) {
    switch (pages->tag) {
    case RESIDENT_IN_ANONYMOUS:
        return range_map_covered(&splitter->malloc_pages, pages->start, pages->end);
    case RESIDENT_IN_BREAK:
    case RESIDENT_IN_ARENA:
        return pages->end - pages->start;
    default:
        return 0;
    }
}

static uint64_t stretch_of(const struct trace *trace, uint64_t time_ns) {
    return time_ns / ((trace->end_ns - trace->start_ns) / STRETCH_COUNT + 1);
}

static void add_reading(struct reading_splitter *splitter, const struct note *note) {
    uint64_t tracer_bytes = 0, malloc_bytes = 0;
    range_map_each (pages, &splitter->ranges.resident) {
        if (pages->tag == RESIDENT_IN_TRACER)
            tracer_bytes += pages->end - pages->start;
        malloc_bytes += malloc_bytes_in(splitter, pages);
        splitter->has_seen_thread_arena |= pages->tag == RESIDENT_IN_ARENA;
    }
    const struct trace *trace = splitter->trace;
    uint64_t bytes = note->rss_reading.resident_bytes;
    bytes -= min_u64(tracer_bytes, bytes);
    struct split_reading reading = {
        .number = splitter->last.number + 1,
        .time_ns = max_u64(max_u64(note->time_ns, trace->start_ns), splitter->last.time_ns),
        .bytes = bytes,
        .other_bytes = bytes - min_u64(malloc_bytes, bytes)};
    splitter->last = reading;

    split_reading_array *kept = &splitter->readings;
    if (!kept->count ||
        stretch_of(trace, array_last(kept)->time_ns) != stretch_of(trace, reading.time_ns))
        array_push(kept, reading);
    else if (reading.bytes > array_last(kept)->bytes)
        *array_last(kept) = reading;
}

void reading_splitter_add_note(struct reading_splitter *splitter, const struct note *note) {
    if (note->kind == NOTE_MAP)
        add_mapping(splitter, &note->map);
    else if (note->kind == NOTE_RESIDENT)
        range_state_apply(&splitter->ranges, note);
    else if (note->kind == NOTE_RSS_READING)
        add_reading(splitter, note);
}

void reading_splitter_end(struct reading_splitter *splitter) {
    split_reading_array *kept = &splitter->readings;
    if (kept->count && array_last(kept)->number != splitter->last.number)
        array_push(kept, splitter->last);
}

uint64_t readings_other_bytes_at(const split_reading_array *readings, uint64_t time_ns) {
    const struct split_reading *before = NULL;
    array_each (after, readings) {
        if (after->time_ns >= time_ns) {
            if (!before)
                return after->other_bytes;
            uint64_t change = after->other_bytes - before->other_bytes;
            double part =
                (double)(time_ns - before->time_ns) / (double)(after->time_ns - before->time_ns);
            uint64_t made = (uint64_t)(part * (double)magnitude(change));
            return is_negative(change) ? before->other_bytes - made : before->other_bytes + made;
        }
        before = after;
    }
    return before ? before->other_bytes : 0;
}
