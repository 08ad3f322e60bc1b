#include "ingest/legacy/mtrace.h"

#include "base/os/clock.h"
#include "ingest/legacy/footer.h"
#include "ingest/legacy/window.h"

#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { HEADER_BYTES = 16, RECORD_HEAD_BYTES = 28, HEAP_FIELD_BYTES = 4, ENTRY_BYTES = 8 };

// Those of version 3 on.
static const uint8_t PAYLOAD_BYTES[LEGACY_CODE_COUNT] = {
    [LEGACY_RESERVE] = 20,    [LEGACY_RELEASE] = 16,     [LEGACY_COMMIT] = 16,
    [LEGACY_DECOMMIT] = 16,   [LEGACY_HEAP_CREATE] = 12, [LEGACY_HEAP_DESTROY] = 16,
    [LEGACY_CORE_ADD] = 24,   [LEGACY_CORE_REMOVE] = 24, [LEGACY_ALLOCATE] = 20,
    [LEGACY_REALLOCATE] = 36, [LEGACY_FREE] = 20};

// The strings or the stacks. Each is read when it is first used.
struct section {
    struct window entries, contents;
    u32_array ids;       // 1 + the catalog's; 0 until read.
    uint64_t bytes_left; // Entries that overlap could ask for more than the file holds.
};

struct mtrace {
    struct legacy_footer footer;
    struct legacy_events events;
    struct builder builder;
    struct window records;
    struct section strings, stacks;
    u64_array frames;
    size_t next_mark;
    uint64_t record_count, latest_ticks;
    bool has_footer, knows_version, lacks_entries;
};

static void section_free(struct section *section) {
    window_free(&section->entries);
    window_free(&section->contents);
    array_free(&section->ids);
}

static void mtrace_free(struct mtrace *mtrace) {
    legacy_footer_free(&mtrace->footer);
    legacy_events_free(&mtrace->events);
    builder_free(&mtrace->builder);
    window_free(&mtrace->records);
    section_free(&mtrace->strings);
    section_free(&mtrace->stacks);
    array_free(&mtrace->frames);
}

static inline uint64_t next_64(const uint8_t **at) {
    uint64_t value;
    memcpy(&value, *at, sizeof value);
    *at += sizeof value;
    return le64toh(value);
}

static inline uint32_t next_32(const uint8_t **at) {
    uint32_t value;
    memcpy(&value, *at, sizeof value);
    *at += sizeof value;
    return le32toh(value);
}

// A capture that broke off has no footer, but it too starts by creating a heap.
bool legacy_mtrace_starts(struct cursor start) {
    cursor_bytes(&start, HEADER_BYTES);
    uint64_t code = cursor_fixed(&start, 4);
    return code == LEGACY_HEAP_CREATE && cursor_fixed(&start, 4) == HEADER_BYTES;
}

bool legacy_mtrace_recognises(int fd, uint64_t file_bytes) {
    struct legacy_footer footer;
    CLEANUP(window_free) struct window window = {.fd = fd, .start = 0, .end = file_bytes};
    return legacy_footer_find(fd, file_bytes, &footer) ||
           legacy_mtrace_starts(window_at(&window, 0, HEADER_BYTES + RECORD_HEAD_BYTES));
}

static void section_open(struct section *section, int fd, uint64_t start, uint64_t end) {
    if (start < HEADER_BYTES || start > end)
        return;
    section->entries = (struct window){.fd = fd, .start = start, .end = end};
    section->contents = section->entries;
    section->bytes_left = end - start;
    struct cursor first = window_at(&section->entries, start, 4);
    array_extend(&section->ids,
                 (size_t)min_u64(cursor_fixed(&first, 4), end - start) / ENTRY_BYTES);
}

static struct cursor read_entry(struct mtrace *mtrace, struct section *section, uint32_t index,
                                uint64_t item_bytes, uint64_t most_items) {
    uint64_t start = section->entries.start;
    struct cursor entry =
        window_at(&section->entries, start + (uint64_t)index * ENTRY_BYTES, ENTRY_BYTES);
    uint64_t offset = cursor_fixed(&entry, 4), count = cursor_fixed(&entry, 4);
    struct cursor contents = {.failed = true};
    if (count <= most_items && count * item_bytes <= section->bytes_left)
        contents = window_at(&section->contents, start + offset, count * item_bytes);
    section->bytes_left -= contents.left;
    mtrace->lacks_entries |= contents.failed;
    return contents;
}

static struct text_id text_at(struct mtrace *mtrace, uint32_t index) {
    if (index >= mtrace->strings.ids.count) {
        mtrace->lacks_entries = true;
        return NO_TEXT;
    }
    uint32_t *id = &mtrace->strings.ids.items[index];
    if (!*id) {
        struct cursor text = read_entry(mtrace, &mtrace->strings, index, 1, LEGACY_MOST_TEXT_BYTES);
        *id = 1 + catalog_add_text_bytes(mtrace->builder.catalog,
                                         text.left ? (const char *)text.position : "", text.left)
                      .value;
    }
    return (struct text_id){*id - 1};
}

static struct stack_id stack_at(struct mtrace *mtrace, uint32_t index) {
    if (index >= mtrace->stacks.ids.count) {
        mtrace->lacks_entries = true;
        return NO_STACK;
    }
    uint32_t *id = &mtrace->stacks.ids.items[index];
    if (!*id) {
        struct cursor frames =
            read_entry(mtrace, &mtrace->stacks, index, sizeof(uint64_t), LEGACY_MOST_FRAMES);
        mtrace->frames.count = 0;
        while (frames.left)
            array_push(&mtrace->frames, cursor_fixed(&frames, sizeof(uint64_t)));
        struct stack_id stack =
            legacy_events_stack(&mtrace->events, mtrace->frames.items, mtrace->frames.count);
        *id = 1 + stack.value;
    }
    return (struct stack_id){*id - 1};
}

static struct text_id heap_name(struct mtrace *mtrace, uint64_t heap, uint32_t index) {
    if (index < mtrace->strings.ids.count)
        return text_at(mtrace, index);
    mtrace->lacks_entries = true;
    CLEANUP(memory_cleanup) char *name = memory_format("Heap %" PRIu64, heap);
    return catalog_add_text(mtrace->builder.catalog, heap ? name : "CRT Heap");
}

static void read_payload(struct mtrace *mtrace, const uint8_t *at, struct legacy_event *event) {
    enum legacy_code code = event->code;
    if (legacy_is_block_event(code))
        event->heap = event->lacks_heap ? 0 : next_32(&at);
    else if (code >= LEGACY_HEAP_CREATE)
        event->heap = next_64(&at);
    if (code == LEGACY_HEAP_CREATE)
        event->text = heap_name(mtrace, event->heap, next_32(&at));
    if (code == LEGACY_HEAP_CREATE || code == LEGACY_HEAP_DESTROY)
        return;
    event->old_address = code == LEGACY_REALLOCATE ? next_64(&at) : 0;
    event->address = next_64(&at);
    event->size = code == LEGACY_FREE || code == LEGACY_RELEASE ? 0 : next_64(&at);
    event->text = code == LEGACY_RESERVE ? text_at(mtrace, next_32(&at)) : NO_TEXT;
}

// A mark has no place among the records, so it goes after all those of its tick.
static void add_marks_before(struct mtrace *mtrace, uint64_t ticks) {
    for (; mtrace->next_mark < mtrace->footer.marks.count; mtrace->next_mark++) {
        struct legacy_mark mark = mtrace->footer.marks.items[mtrace->next_mark];
        if (mark.ticks >= ticks)
            return;
        mtrace->latest_ticks = max_u64(mtrace->latest_ticks, mark.ticks);
        legacy_events_take(
            &mtrace->events,
            &(struct legacy_event){.code = LEGACY_MARK, .text = mark.label, .ticks = mark.ticks});
    }
}

static uint64_t ticks_of(const struct mtrace *mtrace, uint64_t bits) {
    double seconds;
    memcpy(&seconds, &bits, sizeof seconds);
    double ticks = seconds * (double)mtrace->events.ticks_per_second + 0.5;
    return ticks >= 0 && ticks < 0x1p62 ? (uint64_t)ticks : 0;
}

// With no footer, only the next record's distance back tells whether records name their heap.
static void guess_version(struct mtrace *mtrace, uint64_t offset, size_t size) {
    struct cursor distance = window_at(&mtrace->records, offset + size + 4, 4);
    mtrace->footer.version = cursor_fixed(&distance, 4) == size ? LEGACY_LATEST_VERSION : 0;
    mtrace->knows_version = true;
}

// Returns the record's size, or 0 if there is no sound one.
static size_t take_record(struct mtrace *mtrace, uint64_t offset, size_t previous_size) {
    const uint8_t *at = window_at(&mtrace->records, offset, RECORD_HEAD_BYTES).position;
    uint32_t code = at ? next_32(&at) : 0;
    if (code >= LEGACY_CODE_COUNT || !PAYLOAD_BYTES[code] || next_32(&at) != previous_size)
        return 0;
    uint64_t ticks = ticks_of(mtrace, next_64(&at));
    uint32_t scope_kind = next_32(&at), scope_text = next_32(&at), stack = next_32(&at);
    size_t size = RECORD_HEAD_BYTES + PAYLOAD_BYTES[code];
    if (legacy_is_block_event((enum legacy_code)code) && !mtrace->knows_version)
        guess_version(mtrace, offset, size);
    bool lacks_heap = legacy_is_block_event((enum legacy_code)code) &&
                      mtrace->footer.version < LEGACY_VERSION_WITH_HEAPS;
    if (lacks_heap)
        size -= HEAP_FIELD_BYTES;
    at = window_at(&mtrace->records, offset, size).position;
    if (!at || scope_kind >= LEGACY_SCOPE_COUNT)
        return 0;
    struct legacy_event event = {.code = (enum legacy_code)code,
                                 .scope_kind = (enum legacy_scope)scope_kind,
                                 .scope_text = scope_kind ? text_at(mtrace, scope_text) : NO_TEXT,
                                 .stack = stack_at(mtrace, stack),
                                 .lacks_heap = lacks_heap,
                                 .ticks = ticks};
    read_payload(mtrace, at + RECORD_HEAD_BYTES, &event);
    add_marks_before(mtrace, ticks);
    legacy_events_take(&mtrace->events, &event);
    mtrace->latest_ticks = max_u64(mtrace->latest_ticks, ticks);
    mtrace->record_count++;
    return size;
}

PRINTF_FORMAT(3, 4)
static void add_lack(struct mtrace *mtrace, enum lack_kind kind, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    builder_add_lack(&mtrace->builder, kind, text);
}

// The file does not store the stream's end, but counts it and has its time.
static bool was_shut_down(const struct mtrace *mtrace) {
    const struct legacy_footer *footer = &mtrace->footer;
    uint64_t unstored =
        footer->wire_events - mtrace->record_count - footer->marks.count - footer->warning_count;
    return footer->last_ticks > mtrace->latest_ticks || (!footer->modules.count && unstored == 2);
}

static void end(struct mtrace *mtrace, uint64_t offset) {
    const struct legacy_footer *footer = &mtrace->footer;
    bool has_all_records = offset == mtrace->records.end && footer->is_whole;
    if (has_all_records)
        add_marks_before(mtrace, UINT64_MAX);
    legacy_events_end(&mtrace->events, has_all_records ? footer->last_ticks : 0,
                      has_all_records && was_shut_down(mtrace));
    if (offset != mtrace->records.end)
        add_lack(mtrace, LACK_DAMAGED,
                 "the file is %s at byte %" PRIu64 "; the records before that were kept",
                 mtrace->has_footer ? "damaged" : "cut short or damaged", offset);
    if (!mtrace->has_footer)
        add_lack(mtrace, LACK_DAMAGED,
                 "the file has no footer, so its marks and symbols are missing");
    else if (!footer->is_whole)
        add_lack(mtrace, LACK_DAMAGED,
                 "the footer at byte %" PRIu64 " is damaged, so marks or symbols may be missing",
                 footer->offset);
    if (mtrace->lacks_entries)
        add_lack(mtrace, LACK_DAMAGED,
                 "some of the file's strings or stacks are missing or damaged");
    if (footer->warning_count)
        add_lack(mtrace, LACK_FINDINGS,
                 "the legacy tool left %" PRIu64
                 " mistaken calls out of this file; only its stream "
                 "has them, and `memtrace info` lists what the tool said",
                 footer->warning_count);
    array_each (text, &footer->warnings)
        builder_add_note(&mtrace->builder, (struct note){.kind = NOTE_REMARK,
                                                         .remark.text = catalog_text(
                                                             mtrace->builder.catalog, *text)});
}

static void open_parts(struct mtrace *mtrace, int fd, uint64_t file_bytes) {
    mtrace->records = (struct window){.fd = fd, .start = 0, .end = file_bytes};
    struct cursor header = window_at(&mtrace->records, 0, HEADER_BYTES);
    uint64_t strings = cursor_fixed(&header, 8), stacks = cursor_fixed(&header, 8);
    uint64_t end = mtrace->has_footer ? mtrace->footer.offset : file_bytes;
    section_open(&mtrace->strings, fd, strings, min_u64(stacks, end));
    section_open(&mtrace->stacks, fd, stacks, end);
    mtrace->records.bytes.count = 0;
    if (mtrace->footer.is_whole)
        mtrace->records.end = mtrace->footer.records_end;
    else
        mtrace->records.end = strings >= HEADER_BYTES ? min_u64(strings, end) : end;
}

bool legacy_mtrace_convert(int fd, uint64_t file_bytes, struct catalog *catalog,
                           struct output_file *file, struct error *err) {
    CLEANUP(mtrace_free) struct mtrace mtrace = {0};
    struct legacy_footer *footer = &mtrace.footer;
    mtrace.has_footer = legacy_footer_find(fd, file_bytes, footer);
    mtrace.knows_version = mtrace.has_footer;
    if (mtrace.has_footer && footer->version > LEGACY_LATEST_VERSION) {
        error_set(err, "it is a legacy .mtrace of version %" PRIu32 ", and only 0 to 4 are known",
                  footer->version);
        return error_add_hint(err, "import the stream that it was made from");
    }
    if (mtrace.has_footer)
        legacy_footer_read(fd, file_bytes, &catalog->texts, footer);
    if (!footer->run.ticks_per_second)
        footer->run.ticks_per_second = NS_PER_SECOND;
    open_parts(&mtrace, fd, file_bytes);
    catalog->properties[PROPERTY_SENDER] =
        (struct property_value){.number = footer->wire_bytes, .text = footer->sender};
    if (!legacy_events_start(&mtrace.events, &mtrace.builder, catalog, file, footer->run, err))
        return false;
    legacy_events_set_modules(&mtrace.events, 0, &footer->modules);
    array_each (named, &footer->symbols)
        catalog_add_symbol(catalog, legacy_events_frame(&mtrace.events, named->address), 0,
                           named->symbol);

    uint64_t offset = HEADER_BYTES;
    size_t size = HEADER_BYTES; // Of what came before, which each record repeats.
    while (size && !mtrace.builder.has_failed) {
        size = take_record(&mtrace, offset, size);
        offset += size;
    }
    end(&mtrace, offset);
    return builder_finish(&mtrace.builder, err);
}
