// Any records, as a program that overwrites its rings could leave them. Whatever the interpreter
// accepts must make a sound trace that holds each allocation.
#include "support.h"

#include "analysis/select/scan.h"
#include "analysis/tree/tally.h"
#include "ingest/slices/pipeline.h"
#include "trace/model/weight.h"

#include <string.h>

enum { RINGS = 4, FIRST_WIDE_TAG = 0xf0, MOST_FIELDS = 24 };

static struct memory_file output;

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    output = memory_file_create();
    return 0;
}

// From this first byte on, the records go by slices.
enum { FIRST_SLICED_SETTINGS = 128 };

// Most words take one byte of the input and are small, so that addresses meet again.
static uint64_t next_word(struct cursor *input) {
    uint64_t tag = cursor_fixed(input, 1);
    return tag < FIRST_WIDE_TAG ? tag % 16 : cursor_fixed(input, sizeof(uint64_t));
}

// Returns whether it was accepted, and is an allocation whatever its heap.
static bool feed_record(struct interpreter *interpreter, struct pipeline *pipeline,
                        struct cursor *input, uint64_t *time_ns) {
    uint64_t ring_byte = cursor_fixed(input, 1);
    uint32_t ring = (uint32_t)(ring_byte % RINGS);
    enum wire_kind kind = (enum wire_kind)(cursor_fixed(input, 1) % (WIRE_KIND_COUNT + 1));
    size_t count = cursor_fixed(input, 1) % MOST_FIELDS;
    uint64_t header = wire_header(kind, WIRE_HEADER_WORDS + count, next_word(input) / 4) |
                      next_word(input) % 4 << WIRE_HEAP_SHIFT | (ring_byte & WIRE_IS_NUMBERED);
    // Exactly as many as the header says, so that reading one more is caught.
    CLEANUP(memory_cleanup) uint64_t *fields = memory_zeroed(count, sizeof *fields);
    for (size_t i = 0; i < count; i++)
        fields[i] = next_word(input);
    // A path that starts with a slash would open one of this machine's files.
    size_t path_word = sizeof(struct wire_module) / sizeof *fields;
    if (kind == WIRE_MODULE_LOAD && path_word < count && (fields[path_word] & 0xff) == '/')
        fields[path_word]++;
    // Stamps may go back, but the recorder's clock bounds them.
    *time_ns = (*time_ns + (next_word(input) - 2) * 500) % (UINT64_C(1) << 56);
    if (pipeline) {
        struct slice *slice = pipeline_begin_batch(pipeline, (struct slice_batch){0});
        memcpy(slice_next_fields(slice), fields, count * sizeof *fields);
        slice_add_record(slice, ring, header, *time_ns);
        return false;
    }
    return interpreter_take(interpreter, ring, header, fields, *time_ns) &&
           (kind == WIRE_ALLOCATE || kind == WIRE_REALLOCATE) && fields[0];
}

static bool count_rows(void *count, const struct block_rows *rows, const u32_array *selected,
                       struct error *err) {
    (void)rows, (void)err;
    *(uint64_t *)count += selected->count;
    return true;
}

static struct amount total_by(unsigned keys, const struct trace *trace,
                              const struct selection *selection) {
    struct error err;
    CLEANUP(tally_free) struct tally tally = {.keys = keys};
    REQUIRE(tally_add(&tally, trace, selection, &err));
    return tally_total(&tally);
}

static void check_selection(const struct trace *trace, struct selection selection,
                            uint64_t blocks) {
    struct error err;
    uint64_t rows = 0;
    REQUIRE(scan_blocks(trace, &selection, WANT_SITE, count_rows, &rows, &err) && rows == blocks);
    struct amount indexed = total_by(KEY_SITE, trace, &selection);
    struct amount scanned = total_by(KEY_SITE | KEY_THREAD | KEY_LIFETIME, trace, &selection);
    REQUIRE(indexed.count == scanned.count && indexed.bytes == scanned.bytes);
    // A block of a sampled trace stands for many.
    REQUIRE(scanned.count == blocks || catalog_sample_bytes(&trace->catalog));
}

static void check_trace(uint64_t allocations, uint64_t live_blocks) {
    struct error err;
    CLEANUP(trace_cleanup) struct trace *trace = trace_open(output.path, TRACE_CHECK_ALL, &err);
    REQUIRE(trace && trace->chunks.state == FILE_WHOLE && trace->allocations >= allocations);
    check_selection(trace, selection_of_all(), trace->allocations);
    check_selection(trace, selection_live_at(selection_of_all(), trace->positions.to), live_blocks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const no_directories[] = {NULL};
    struct cursor input = {data, size};
    struct error err;
    CLEANUP(output_file_cleanup) struct output_file file = {0};
    CLEANUP(catalog_free) struct catalog catalog = {0};
    CLEANUP(builder_free) struct builder builder = {0};
    CLEANUP(interpreter_free) struct interpreter interpreter = {0};
    REQUIRE(output_file_open(&file, output.path, &err));
    catalog_init(&catalog);
    uint32_t settings = (uint32_t)cursor_fixed(&input, 1);
    builder_init(&builder, &catalog, &file, (struct builder_options){1000, 1 + settings % 64});
    struct resolver *resolver = resolver_create((struct symbol_places){no_directories}, &err);
    REQUIRE(resolver && builder_start(&builder, 0, 0, &err));
    interpreter_init(&interpreter, &builder, resolver, 0);
    // A ring's calls are refused until it has a thread. The last ring is left without.
    for (uint32_t ring = 0; ring < RINGS - 1; ring++) {
        uint64_t serial_and_tid[] = {ring, ring};
        uint64_t header = wire_header(WIRE_THREAD, WIRE_HEADER_WORDS + COUNT_OF(serial_and_tid), 0);
        REQUIRE(interpreter_take(&interpreter, ring, header, serial_and_tid, 0));
    }

    struct pipeline *pipeline = settings >= FIRST_SLICED_SETTINGS
                                    ? pipeline_create(&interpreter, (struct pipeline_options){0})
                                    : NULL;
    uint64_t allocations = 0;
    for (uint64_t time_ns = 0; !input.failed;)
        allocations += feed_record(&interpreter, pipeline, &input, &time_ns);
    if (pipeline)
        pipeline_finish(pipeline);
    pipeline_destroy(pipeline);
    interpreter_finish(&interpreter);
    resolver_destroy(resolver);
    REQUIRE(builder_finish(&builder, &err));
    check_trace(allocations, builder.live.count);
    return 0;
}
