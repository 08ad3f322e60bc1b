// A game with no graphics and three memory bugs. docs/guide.md finds them.
//
// usage: game [FILE]    With FILE, it records itself there.
#include "allocators.h"

#include <stdio.h>
#include <string.h>
#include <threads.h>

enum { LEVELS = 3, FRAMES = 120, TILES = 64, TILE_BYTES = 24 << 10, ENTITIES = 200, BOSS = 77 };
enum { MOST_ASSETS = 8, NAME_BYTES = 48 };

struct asset {
    char path[64];
    void *data;
    size_t size;
};

struct entity {
    void *body, *brain;
};

struct level {
    struct asset assets[MOST_ASSETS];
    size_t asset_count;
    struct entity entities[ENTITIES];
};

static struct heap main_heap;
static struct pool components;
static struct arena frame_memory;

// Stands for the time that a real game takes to read a file or to draw.
static void spend_ms(long milliseconds) {
    thrd_sleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static void load_asset(struct level *level, int number, const char *name, size_t size) {
    struct asset *asset = &level->assets[level->asset_count++];
    snprintf(asset->path, sizeof asset->path, "levels/%d/%s", number, name);
    memtrace_scopes outer = memtrace_scope_enter(MEMTRACE_ASSET, asset->path);
    asset->data = heap_allocate(&main_heap, asset->size = size);
    memtrace_scopes_restore(outer);
    spend_ms(6);
}

// Keeps every name for good, wherever the heap has room just then.
static void cache_tile_name(int number, int tile) {
    snprintf(heap_allocate(&main_heap, NAME_BYTES), NAME_BYTES, "tile %d.%d", number, tile);
}

static void build_terrain(int number) {
    void *unpacked[TILES];
    for (int tile = 0; tile < TILES; tile++) {
        unpacked[tile] = heap_allocate(&main_heap, TILE_BYTES + (size_t)number * 4096);
        cache_tile_name(number, tile);
    }
    for (int tile = 0; tile < TILES; tile++)
        heap_free(&main_heap, unpacked[tile], TILE_BYTES + (size_t)number * 4096);
}

static void *add_component(const char *type, size_t size) {
    memtrace_scopes outer = memtrace_scope_enter(MEMTRACE_COMPONENT, type);
    void *component = pool_allocate(&components, size);
    memtrace_scopes_restore(outer);
    return component;
}

static void load_level(struct level *level, int number) {
    build_terrain(number);
    load_asset(level, number, "ground.texture", 1024 << 10);
    load_asset(level, number, "sky.texture", 512 << 10);
    load_asset(level, number, "castle.model", 640 << 10);
    load_asset(level, number, "theme.music", 384 << 10);
    for (int i = 0; i < ENTITIES; i++)
        level->entities[i] = (struct entity){add_component("Physics", 96), add_component("AI", 64)};
}

static void defeat_boss(struct entity *boss) {
    pool_free(&components, boss->brain);
}

static void run_frame(struct level *level, int number, int frame) {
    memtrace_frame();
    for (int i = 0; i < ENTITIES / 10 + frame % 7; i++)
        memset(arena_allocate(&frame_memory, 256), 0, 256);
    if (number == 2 && frame == FRAMES - 1)
        defeat_boss(&level->entities[BOSS]);
    arena_reset(&frame_memory);
    spend_ms(1);
}

static void unload_level(struct level *level) {
    for (int i = 0; i < ENTITIES; i++) {
        pool_free(&components, level->entities[i].body);
        pool_free(&components, level->entities[i].brain);
    }
    // The music plays on through the loading screen.
    for (size_t i = 0; i < level->asset_count; i++)
        if (!strstr(level->assets[i].path, ".music"))
            heap_free(&main_heap, level->assets[i].data, level->assets[i].size);
}

static void play_level(int number) {
    struct level level = {0};
    memtrace_mark("Level %d start", number);
    load_level(&level, number);
    memtrace_mark("Level %d loaded", number);
    for (int frame = 0; frame < FRAMES; frame++)
        run_frame(&level, number, frame);
    unload_level(&level);
    memtrace_mark("Level %d unloaded", number);
    spend_ms(15);
}

int main(int count, char **words) {
    int failure = count > 1 ? memtrace_start_file(words[1], 0) : 0;
    if (failure) {
        fprintf(stderr, "game: cannot record to %s: %s\n", words[1], strerror(failure));
        return 1;
    }
    heap_init(&main_heap, "Main");
    pool_init(&components, &main_heap, "Components");
    arena_init(&frame_memory, 64 << 10, "Frame");
    for (int number = 1; number <= LEVELS; number++)
        play_level(number);
    arena_destroy(&frame_memory);
    printf("Played %d levels.\n", LEVELS);
    return 0;
}
