#include "ingest/names/resolve.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "symbols/windows_modules/anchor.h"
#include "trace/write/append.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static bool has_symbol(const struct catalog *catalog, struct frame frame, bool needs_line) {
    return frame.symbol_count && (!needs_line || catalog->symbols.items[frame.first_symbol].line);
}

struct finding_names {
    const struct catalog *catalog;
    frame_id_array *found;
    const struct resolution *resolution;
};

static void keep_frame(void *context, struct frame_id frame) {
    const struct finding_names *names = context;
    array_push(names->found, frame);
}

static void warn(void *context, struct module_id module, const char *text) {
    const struct finding_names *names = context;
    struct error warning;
    error_set(&warning, "%s", text);
    if (!catalog_module_has_names(names->catalog, module))
        names->resolution->on_warning(&warning);
}

// A legacy program's frames lie in no module of its trace.
static bool add_executable(struct resolver *resolver, const struct catalog *catalog,
                           const char *path, struct error *err) {
    uint64_t anchor = catalog->properties[PROPERTY_ANCHOR].number;
    struct anchored_module module;
    if (!anchor) {
        error_set(
            err,
            "--executable is for a legacy MemTrace recording with an anchor, which this is not");
        return error_add_hint(err, "use --symbol-path");
    }
    if (!anchor_locate(path, anchor, &module, err))
        return false;
    struct module_id id = {(uint32_t)catalog->modules.count};
    resolver_add_module(resolver, id,
                        (struct wanted_module){file_open_regular(path), path, module.build_id, ""});
    free(module.build_id);
    for_each_id (struct frame_id, frame, &catalog->frames) {
        struct frame known = *catalog_frame(catalog, frame);
        if (!id_is_set(known.module) && !known.symbol_count && known.offset > module.start_addr &&
            known.offset <= module.end_addr)
            resolver_add_frame(resolver, frame, id, known.offset - module.load_bias);
    }
    return true;
}

// A frame with a name but no line is looked up too: its debug file may have arrived since.
static bool look_up(struct catalog *catalog, struct symbol_places places,
                    struct finding_names names, struct error *err) {
    struct resolver *resolver = resolver_create(places, err);
    if (!resolver ||
        (places.executable && !add_executable(resolver, catalog, places.executable, err))) {
        resolver_destroy(resolver);
        return false;
    }
    for_each_id (struct module_id, id, &catalog->modules) {
        struct module module = *catalog_module(catalog, id);
        resolver_add_module(
            resolver, id,
            (struct wanted_module){
                -1, catalog_text(catalog, module.path), catalog_text(catalog, module.build_id),
                catalog_text(catalog, catalog->properties[PROPERTY_PLATFORM].text)});
    }
    for_each_id (struct frame_id, id, &catalog->frames) {
        struct frame frame = *catalog_frame(catalog, id);
        // With no build id, the file may have been rebuilt since the frame was named.
        bool is_identified = id_is_set(catalog_module(catalog, frame.module)->build_id);
        if (id_is_set(frame.module) && !has_symbol(catalog, frame, is_identified))
            resolver_add_frame(resolver, id, frame.module, frame.offset);
    }
    struct resolver_listener listener = {&names, keep_frame, warn};
    struct resolver_progress progress;
    do {
        progress = resolver_collect(resolver, catalog, &listener, NS_PER_SECOND / 5);
        if (names.resolution->on_progress)
            names.resolution->on_progress(progress);
    } while (progress.done < progress.total);
    resolver_destroy(resolver);
    return true;
}

static bool check_state(const struct trace *trace, struct error *err) {
    if (trace->chunks.state == FILE_GROWING) {
        error_set(err, "%s is still being recorded", trace->path);
        return error_add_hint(err, "its recorder is finding the names; try again when it is done");
    }
    if (trace->chunks.state != FILE_DAMAGED)
        return true;
    error_set(err, "%s is damaged at byte %" PRIu64, trace->path, trace->chunks.flaw_offset);
    return error_add_hint(err, "`memtrace import %s -o OUT` copies what is sound, with names",
                          trace->path);
}

static bool open_to_append(const struct trace *trace, struct output_file *file, struct error *err) {
    if (!output_file_open(file, trace->path, err))
        return error_add_hint(err, "`memtrace import %s -o OUT` writes a copy with names",
                              trace->path);
    return lseek(file->fd, 0, SEEK_END) == (off_t)trace->file_bytes ||
           error_set(err, "%s changed while its names were being found", trace->path);
}

bool resolve_trace(const char *path, struct symbol_places places, struct resolution *resolution,
                   struct error *err) {
    CLEANUP(trace_cleanup) struct trace *trace = trace_open(path, TRACE_CHECK_ALL, err);
    if (!trace || !check_state(trace, err))
        return false;
    struct catalog *catalog = &trace->catalog;
    CLEANUP(array_cleanup) ARRAY(struct frame) before = {0};
    array_each (frame, &catalog->frames)
        array_push(&before, *frame);
    assert(before.items); // There is always frame 0.
    CLEANUP(array_cleanup) frame_id_array found = {0}, better = {0};
    if (!look_up(catalog, places, (struct finding_names){catalog, &found, resolution}, err))
        return false;
    array_each (id, &found)
        if (!before.items[id->value].symbol_count ||
            has_symbol(catalog, *catalog_frame(catalog, *id), true))
            array_push(&better, *id);
    *resolution = (struct resolution){better.count, 0, resolution->on_warning};
    for (size_t id = 1; id < catalog->frames.count; id++) {
        struct frame frame = catalog->frames.items[id];
        resolution->unnamed +=
            !frame.symbol_count && (id_is_set(frame.module) || frame.offset != FRAME_CUT_OFFSET);
    }
    CLEANUP(output_file_cleanup) struct output_file file = {0};
    return better.count == 0 ||
           (open_to_append(trace, &file, err) && trace_append_symbols(trace, &better, &file, err));
}
