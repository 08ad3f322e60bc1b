#include "inputs/embed.h"

#include "analysis/names/own_code.h"
#include "engine/request/analysis_options.h"
#include "ingest/names/resolve.h"
#include "trace/read/code_reader.h"
#include "trace/write/append.h"

#include <string.h>

typedef ARRAY(struct wanted_code) wanted_array;

static void named_code_free(named_code_array *files) {
    array_each (file, files)
        free(file->code.text);
    array_free(files);
}

static wanted_array own_files(const struct request *request, const struct catalog *catalog) {
    CLEANUP(hiding_free) struct hiding hiding = request_hiding(request);
    CLEANUP(frame_names_free) struct frame_names names = {.catalog = catalog, .hiding = hiding};
    CLEANUP(map_free) struct map seen = {0};
    wanted_array files = {0};
    for_each_id (struct frame_id, frame, &catalog->frames) {
        struct call_slice calls = frame_names_calls(&names, frame);
        array_each (call, &calls) {
            if (!call->line || map_get(&seen, call->file.value) ||
                !frame_names_is_own(&names, call))
                continue;
            map_put(&seen, call->file.value, true);
            array_push(&files,
                       (struct wanted_code){.catalog = catalog,
                                            .path = call->file,
                                            .module = catalog_frame(catalog, frame)->module});
        }
    }
    return files;
}

bool embed_source(const struct request *request, struct embedding *done, struct error *err) {
    CLEANUP(trace_cleanup)
    struct trace *trace = trace_open(request_operand(request, 0), TRACE_CHECK_ALL, err);
    if (!trace || !resolve_check_state(trace, err))
        return false;
    *done = (struct embedding){0};
    CLEANUP(array_cleanup) wanted_array wanted = own_files(request, &trace->catalog);
    CLEANUP(named_code_free) named_code_array added = {0};
    array_each (file, &wanted) {
        const char *path = catalog_text(&trace->catalog, file->path);
        struct code_file stored;
        bool is_read = embedded_code_read(trace, path, &stored, err);
        CLEANUP(memory_cleanup) char *stored_text = stored.text;
        if (!is_read)
            return false;
        // A copy that was right when it was stored is not given up for today's file.
        struct code_file found = {.state = CODE_MISSING};
        if (!stored_text || code_may_differ(stored.state))
            found = request->code_finder.find(request->code_finder.context, *file);
        CLEANUP(memory_cleanup) char *found_text = found.text;
        done->stored += stored_text || found_text;
        done->missing += !stored_text && !found_text;
        if (found_text && (!stored_text || strcmp(stored_text, found_text) != 0))
            array_push(&added,
                       (struct named_code){
                           .path = path, .code = {.state = found.state, .text = TAKE(found_text)}});
    }
    CLEANUP(output_file_cleanup) struct output_file file = {0};
    return !added.count || (resolve_open_to_append(trace, &file, err) &&
                            trace_append_code(trace, &added, &file, err));
}
