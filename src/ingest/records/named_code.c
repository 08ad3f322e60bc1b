#include "ingest/records/named_code.h"

#include "wire/records.h"

#include <string.h>

void named_code_free(struct named_code *code) {
    array_free(&code->functions);
    map_free(&code->function_places);
    map_free(&code->scripted);
    range_map_free(&code->generated);
    range_map_free(&code->awaiting);
}

// A function that is compiled again and again is kept once.
static uint32_t place_of(struct named_code *code, struct named_function function) {
    uint64_t key = hash_u64(map_key(function.name.value, function.file.value)) +
                   hash_u64(~(uint64_t)function.language.value);
    for (uint32_t place; (place = map_get(&code->function_places, key)); key++)
        if (memcmp(&code->functions.items[place - 1], &function, sizeof function) == 0)
            return place;
    array_push(&code->functions, function);
    map_put(&code->function_places, key, (uint32_t)code->functions.count);
    return (uint32_t)code->functions.count;
}

bool named_code_add_scripted(struct named_code *code, uint32_t number,
                             struct named_function function) {
    uint32_t place = place_of(code, function);
    bool is_new = map_get(&code->scripted, number) != place;
    map_put(&code->scripted, number, place);
    return is_new;
}

void named_code_add_generated(struct named_code *code, uint64_t address, uint64_t size,
                              struct named_function function) {
    if (size)
        range_map_set(&code->generated, range_of(address, size, place_of(code, function)));
}

void named_code_remove_generated(struct named_code *code, uint64_t address, uint64_t size) {
    range_map_clear(&code->generated, address, add_saturating(address, size));
}

struct frame_id named_code_frame(const struct named_code *code, struct catalog *catalog,
                                 uint64_t word) {
    bool is_scripted = wire_frame_is_scripted(word);
    uint64_t place;
    if (is_scripted) {
        place = map_get(&code->scripted, wire_frame_function(word));
    } else {
        const struct range *range = range_map_at(&code->generated, word - 1);
        place = range ? range->tag : 0;
    }
    if (!place)
        return NO_FRAME;
    struct named_function function = code->functions.items[place - 1];
    return catalog_intern_named_frame(
        catalog, is_scripted ? FRAME_SCRIPTED : FRAME_GENERATED, function.language,
        (struct symbol){.function = function.name,
                        .file = function.file,
                        .line = is_scripted ? wire_frame_line(word) : 0});
}

struct frame_id named_code_await_name(struct named_code *code, struct catalog *catalog,
                                      const char *language, uint64_t return_addr) {
    struct symbol unnamed = {.function = catalog_add_text(catalog, "(unnamed code)")};
    struct frame_id any = catalog_intern_named_frame(catalog, FRAME_GENERATED,
                                                     catalog_add_text(catalog, language), unnamed);
    struct frame_id frame =
        catalog_intern_frame(catalog, catalog_frame(catalog, any)->module, return_addr);
    if (!catalog_frame(catalog, frame)->symbol_count) {
        catalog_add_symbol(catalog, frame, 0, unnamed);
        range_map_set(&code->awaiting, range_of(return_addr - 1, 1, frame.value));
    }
    return frame;
}

void named_code_name_awaiting(struct named_code *code, struct builder *builder, uint64_t address,
                              uint64_t size, struct named_function function) {
    uint64_t end = add_saturating(address, size);
    range_map_each_in (call, &code->awaiting, address, end) {
        struct frame_id frame = {(uint32_t)call->tag};
        catalog_add_symbol(builder->catalog, frame, 0,
                           (struct symbol){.function = function.name, .file = function.file});
        builder_frame_resolved(builder, frame);
    }
    range_map_clear(&code->awaiting, address, end);
}
