#include "analysis/space/module_list.h"

#include "trace/read/note_reader.h"

struct reading {
    module_list *modules;
    struct map latest_at_address; // 1 + an index.
};

static bool follow(void *context, const struct note *note, struct error *err) {
    (void)err;
    struct reading *reading = context;
    if (note->kind != NOTE_MODULE_LOAD && note->kind != NOTE_MODULE_UNLOAD)
        return true;
    uint32_t latest = map_get(&reading->latest_at_address, note->module.address);
    if (note->kind == NOTE_MODULE_LOAD) {
        array_push(reading->modules, (struct module_load){.module = note->module.id,
                                                          .address = note->module.address,
                                                          .size = note->module.size,
                                                          .loaded_ns = note->time_ns});
        map_put(&reading->latest_at_address, note->module.address,
                (uint32_t)reading->modules->count);
    } else if (latest) {
        reading->modules->items[latest - 1].is_unloaded = true;
        reading->modules->items[latest - 1].unloaded_ns = note->time_ns;
    }
    return true;
}

bool module_list_read(const struct trace *trace, module_list *modules, struct error *err) {
    struct reading reading = {.modules = modules};
    bool is_read = notes_each(trace, NOTES_GENERAL, 0, trace->spans.count, follow, &reading, err);
    map_free(&reading.latest_at_address);
    return is_read;
}
