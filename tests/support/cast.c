#include "support/cast.h"

#include "trace/model/catalog.h"

#include <inttypes.h>
#include <stdio.h>

const struct cast_heap cast_heaps[CAST_HEAPS] = {
    {""},           {"malloc", 0, HEAP_IS_MALLOC},
    {"pool", 1, 0}, {"gpu", 0, HEAP_IS_OFFSETS},
    {"slab", 2, 0}, {"", 0, 0},
    {"pool", 0, 0}, {"pool", 3, 0},
};

const struct cast_module cast_modules[CAST_MODULES] = {
    {"", ""},
    {"/opt/game/bin/game", "game"},
    {"/opt/game/lib/libaudio.so", "libaudio.so"},
    {"/opt/mods/libaudio.so", "libaudio.so"},
};

const struct cast_function cast_functions[CAST_FUNCTIONS] = {
    {"", ""},
    {"main", "main", ROLE_PROGRAM},
    {"load_level", "load_level", ROLE_PROGRAM},
    {"void game::Pool<int>::grow(unsigned long)", "Pool::grow", ROLE_PROGRAM},
    {"void game::Pool<float>::grow(unsigned long)", "Pool::grow", ROLE_PROGRAM},
    {"(anonymous namespace)::mix(float*)", "mix", ROLE_PROGRAM},
    {"game::Mesh::draw() const", "dra?", ROLE_PROGRAM},
    {"audio::decoder::refill", "audio::*", ROLE_PROGRAM},
    {"Zone", "Zone", ROLE_PROGRAM},
    {"_start", "_start", ROLE_NOISE},
    {"std::allocator<char>::allocate(unsigned long)", "allocator::allocate", ROLE_NOISE},
    {"__rust_alloc", "__rust_alloc", ROLE_NOISE},
    {"malloc", "malloc", ROLE_ALLOCATOR},
    {"operator new[](unsigned long)", "operator new[]", ROLE_ALLOCATOR},
};

const struct cast_scope cast_scopes[CAST_SCOPES] = {
    {0, "", ""},
    {0, "component", "render"},
    {1, "asset", "textures/rock.png", ".png", {"textures", "rock.png"}},
    {2, "component", "upload"},
    {3, "asset", "/textures//v1.2\\README", CAST_EMPTY_NAME, {"textures", "v1.2", "README"}},
    {0, "asset", "sounds/step.tar.gz", ".gz", {"sounds", "step.tar.gz"}},
    {0, "level", "one"},
    {6, "component", "render"},
    {7, "component", "render"},
    {8, "level", ""},
    {0, "asset", "", CAST_EMPTY_NAME, {"(empty)"}},
    {5, "asset", "textures", CAST_EMPTY_NAME, {"textures"}},
    {6, "asset", "//", CAST_EMPTY_NAME, {"(empty)"}},
};

static void generate_frame(struct cast_frame *frame, uint32_t id, struct random *random) {
    static const char *const files[] = {"", "src/game.cpp", "src/pool.h", "src/audio.rs"};
    *frame = (struct cast_frame){.offset = id};
    frame->module = id == FRAME_CUT_OFFSET ? 0 : random_id(random, 0, CAST_MODULES - 1);
    if (id == FRAME_CUT_OFFSET) {
        snprintf(frame->unresolved_name, sizeof frame->unresolved_name, "(stack cut)");
        return;
    }
    frame->offset += random_of_any_width(random) << 8;
    snprintf(frame->unresolved_name, sizeof frame->unresolved_name, "%s%s0x%" PRIx64,
             cast_modules[frame->module].name, frame->module ? "+" : "", frame->offset);
    frame->symbol_count = random_between(random, 0, CAST_MOST_SYMBOLS);
    frame->is_resolved_late = random_one_in(random, 3);
    for (size_t level = 0; level < frame->symbol_count; level++) {
        // Debug information can give a line and no function.
        frame->symbols[level].function =
            random_id(random, frame->symbol_count > 1, CAST_FUNCTIONS - 1);
        frame->symbols[level].file = RANDOM_PICK(random, files);
        frame->symbols[level].line = random_id(random, 0, 3);
    }
}

static bool repeats_earlier_stack(const struct cast_stack *stacks, uint32_t id) {
    for (uint32_t other = 1; other < id; other++)
        if (stacks[other].parent == stacks[id].parent && stacks[other].frame == stacks[id].frame)
            return true;
    return false;
}

void cast_code_generate(struct cast_code *code, struct random *random) {
    *code = (struct cast_code){0};
    for (uint32_t id = 1; id < CAST_FRAMES; id++)
        generate_frame(&code->frames[id], id, random);
    for (uint32_t id = 1; id < CAST_STACKS; id++) {
        do {
            code->stacks[id].parent = random_one_in(random, 8) ? 0 : random_id(random, 0, id - 1);
            code->stacks[id].frame = random_id(random, 1, CAST_FRAMES - 1);
        } while (repeats_earlier_stack(code->stacks, id));
    }
}

bool cast_heap_lies_in(uint32_t heap, uint32_t outer) {
    for (; heap; heap = cast_heaps[heap].parent)
        if (heap == outer)
            return true;
    return false;
}

bool cast_heap_is_listed(unsigned heaps, uint32_t heap) {
    return heaps == 0 || (heaps >> heap & 1);
}

bool cast_heap_is_in_total(unsigned heaps, uint32_t heap) {
    for (uint32_t outer = cast_heaps[heap].parent; outer; outer = cast_heaps[outer].parent)
        if (cast_heap_is_listed(heaps, outer))
            return false;
    return cast_heap_is_listed(heaps, heap);
}
