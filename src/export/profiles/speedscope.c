// speedscope's own format: one sampled profile, whose samples are the tree's leaves.
#include "base/text/json_writer.h"
#include "base/text/units.h"
#include "engine/json/lacks.h"
#include "export/export.h"

// A name shows one place in the source: that of the first node that has it.
struct shared_frame {
    const char *name, *file;
    uint32_t line;
};

struct profile {
    struct json_writer json;
    enum measure measure;
    struct map frame_of_name; // The namer holds each name once, so its address tells it.
    ARRAY(struct shared_frame) frames;
    u32_array sample;
    u64_array weights;
};

static void profile_free(struct profile *profile) {
    map_free(&profile->frame_of_name);
    array_free(&profile->frames);
    array_free(&profile->sample);
    array_free(&profile->weights);
}

static uint32_t frame_index(struct profile *profile, const struct tree_node *node) {
    uint32_t place = map_get(&profile->frame_of_name, (uintptr_t)node->name);
    if (!place) {
        array_push(&profile->frames, (struct shared_frame){.name = node->name,
                                                           .file = node->is_frame ? node->file : "",
                                                           .line = node->line});
        place = (uint32_t)profile->frames.count;
        map_put(&profile->frame_of_name, (uintptr_t)node->name, place);
    }
    return place - 1;
}

static void write_sample(void *context, const struct leaf *leaf) {
    struct profile *profile = context;
    profile->sample.count = leaf->shared;
    for (size_t i = leaf->shared; i < leaf->length; i++)
        array_push(&profile->sample, frame_index(profile, &leaf->path[i]));
    uint64_t weight = measure_of(profile->measure, leaf->amount);
    if (!weight)
        return;
    array_push(&profile->weights, weight);
    json_begin_array(&profile->json, NULL);
    array_each (frame, &profile->sample)
        json_unsigned(&profile->json, NULL, *frame);
    json_end_array(&profile->json);
}

static void write_weights(struct profile *profile) {
    uint64_t total = 0;
    json_begin_array(&profile->json, "weights");
    array_each (weight, &profile->weights) {
        json_unsigned(&profile->json, NULL, *weight);
        total += *weight;
    }
    json_end_array(&profile->json);
    json_unsigned(&profile->json, "startValue", 0);
    json_unsigned(&profile->json, "endValue", total);
}

static void write_frames(struct profile *profile) {
    struct json_writer *json = &profile->json;
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    array_each (frame, &profile->frames) {
        json_begin_object(json, NULL);
        json_string(json, "name", *frame->name ? frame->name : "(no extension)");
        if (*frame->file) {
            json_string(json, "file", frame->file);
            json_unsigned(json, "line", frame->line);
        }
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

bool export_speedscope(const struct export *export, struct destination *out, struct error *err) {
    static const char *const headings[MEASURE_KINDS] = {[MEASURE_BYTES] = "Bytes live at",
                                                        [MEASURE_COUNT] = "Blocks live at",
                                                        [MEASURE_ALLOCATIONS] = "Allocations until",
                                                        [MEASURE_ALLOCATED] = "Bytes made until"};
    struct moment moment = measure_is_of_live(export->measure) ? export->at : export->to;
    CLEANUP(memory_cleanup)
    char *name = memory_format("%s %s: %s", headings[export->measure],
                               format_seconds(moment.time_ns).text, export_title(export));
    CLEANUP(profile_free)
    struct profile profile = {.json = {.out = out->stream}, .measure = export->measure};
    struct json_writer *json = &profile.json;
    json_begin_object(json, NULL);
    json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(json, "exporter", "memtrace@" MEMTRACE_VERSION);
    json_string(json, "name", export_title(export));
    json_lacks(json, "lacks", export->lacks);
    json_begin_array(json, "profiles");
    json_begin_object(json, NULL);
    json_string(json, "type", "sampled");
    json_string(json, "name", name);
    json_string(json, "unit", measure_is_in_bytes(export->measure) ? "bytes" : "none");
    json_begin_array(json, "samples");
    if (!export_each_leaf(export, write_sample, &profile, err))
        return false;
    json_end_array(json);
    write_weights(&profile);
    json_end_object(json);
    json_end_array(json);
    write_frames(&profile);
    json_end_object(json);
    fputc('\n', out->stream);
    return true;
}
