#include "analysis/compare/merger.h"

#include "analysis/compare/stable_names.h"

// A call or a stack. Those that merge have one identity, whatever their lines.
struct merged {
    uint32_t identity;
    uint32_t id; // In the merger's catalog, with its own lines.
};

// One input on its way into the merger. Arrays go by the input's ids.
struct translation {
    struct merger *merger;
    struct frame_names *names;
    const struct catalog *source;
    struct stable_names stable;
    ARRAY(struct merged) calls, stacks;
    u32_array sites, threads, scopes;
};

static void translation_free(struct translation *translation) {
    stable_names_free(&translation->stable);
    array_free(&translation->calls);
    array_free(&translation->stacks);
    array_free(&translation->sites);
    array_free(&translation->threads);
    array_free(&translation->scopes);
}

void merger_init(struct merger *merger, const struct axes *axes) {
    *merger = (struct merger){.tally.keys = axes_keys(axes)};
    catalog_init(&merger->catalog);
    merger->namer.names.catalog = &merger->catalog;
    merger->namer.names.hiding.shows_noise = true;
    for (size_t i = 0; i < axes->count; i++) {
        merger->tells_files_apart |= axes->items[i].kind == AXIS_FILE;
        merger->tells_modules_apart |= axes->items[i].kind == AXIS_MODULE;
    }
}

void merger_free(struct merger *merger) {
    namer_free(&merger->namer);
    catalog_free(&merger->catalog);
    tally_free(&merger->tally);
    struct map *maps[] = {&merger->heaps, &merger->threads, &merger->modules, &merger->stacks,
                          &merger->sites, &merger->frames,  &merger->pairs};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
}

static uint32_t pair_id(struct map *map, uint32_t first, uint32_t second) {
    uint32_t id = map_get(map, map_key(first, second));
    if (!id)
        map_put(map, map_key(first, second), id = (uint32_t)map->count + 1);
    return id;
}

static uint32_t merged_text(const struct translation *translation, uint32_t text) {
    return strings_add(&translation->merger->catalog.texts,
                       catalog_text(translation->source, text));
}

static struct merged merged_call(struct merger *merger, struct symbol symbol,
                                 const char *module_name) {
    struct catalog *catalog = &merger->catalog;
    uint32_t module = pair_id(&merger->modules, strings_add(&catalog->texts, module_name), 0);
    if (module == catalog->modules.count)
        catalog_add_module(catalog, module_name, "");
    uint32_t frame = pair_id(&merger->frames, pair_id(&merger->pairs, symbol.function, module),
                             pair_id(&merger->pairs, symbol.file, symbol.line));
    if (frame == catalog->frames.count) {
        array_push(&catalog->frames, (struct frame){.module = module});
        catalog_add_symbol(catalog, frame, 0, symbol);
    }
    uint32_t place = pair_id(&merger->pairs, merger->tells_files_apart ? symbol.file : 0,
                             merger->tells_modules_apart ? module : 0);
    return (struct merged){pair_id(&merger->pairs, symbol.function, place), frame};
}

static struct merged translate_call(struct translation *translation, const struct call *call) {
    size_t index = (size_t)(call - translation->names->calls.items);
    array_extend(&translation->calls, index + 1);
    if (!translation->calls.items[index].id) {
        struct merger *merger = translation->merger;
        CLEANUP(memory_cleanup)
        char *name = stable_name(&translation->stable, call->frame,
                                 strings_get(&translation->names->labels, call->name));
        struct symbol symbol = {strings_add(&merger->catalog.texts, name),
                                merged_text(translation, call->file), call->line};
        translation->calls.items[index] =
            merged_call(merger, symbol, frame_module_name(translation->source, call->frame));
    }
    return translation->calls.items[index];
}

static struct merged push_call(struct merger *merger, struct merged stack, struct merged call) {
    return (struct merged){pair_id(&merger->stacks, stack.identity, call.identity),
                           catalog_intern_stack(&merger->catalog, stack.id, call.id)};
}

static void translate_stacks(struct translation *translation, const struct tally *tally) {
    const struct catalog *source = translation->source;
    CLEANUP(memory_cleanup) bool *is_used = memory_zeroed(source->stacks.count, sizeof(bool));
    array_each (group, &tally->groups)
        is_used[source->sites.items[group->key.site].stack] = true;
    for (size_t id = source->stacks.count; id-- > 1;)
        is_used[source->stacks.items[id].parent] |= is_used[id];
    array_extend(&translation->stacks, source->stacks.count);
    for (size_t id = 1; id < source->stacks.count; id++) {
        if (!is_used[id])
            continue;
        struct stack stack = source->stacks.items[id];
        struct call_slice calls = frame_names_calls(translation->names, stack.frame);
        struct merged merged = translation->stacks.items[stack.parent];
        for (size_t i = calls.count; i-- > 0;)
            merged = push_call(translation->merger, merged,
                               translate_call(translation, &calls.items[i]));
        translation->stacks.items[id] = merged;
    }
}

static struct merged stack_of_site(struct translation *translation, struct site site) {
    struct merger *merger = translation->merger;
    struct merged stack = translation->stacks.items[site.stack];
    if (stack.id || !site.stack)
        return stack;
    // A stack whose frames are all hidden is told from no stack by one that always is.
    struct symbol hidden = {strings_add(&merger->catalog.texts, "malloc")};
    return push_call(merger, stack, merged_call(merger, hidden, ""));
}

static void translate_sites(struct translation *translation, const struct tally *tally) {
    struct merger *merger = translation->merger;
    struct catalog *catalog = &merger->catalog;
    const struct catalog *source = translation->source;
    CLEANUP(memory_cleanup) uint64_t *weights = memory_zeroed(source->sites.count, sizeof *weights);
    CLEANUP(array_cleanup) u64_array heaviest = {0}; // By merged site.
    array_each (group, &tally->groups)
        weights[group->key.site] += max_u64(group->amount.bytes, 1);
    size_t first_new = catalog->sites.count;
    for (size_t id = 1; id < source->sites.count; id++) {
        if (!weights[id])
            continue;
        struct site site = source->sites.items[id];
        uint32_t name = merged_text(translation, source->heaps.items[site.heap].name);
        uint32_t heap = pair_id(&merger->heaps, name, 0);
        if (heap == catalog->heaps.count)
            catalog_add_heap(catalog, catalog_text(catalog, name), 0, 0);
        struct merged stack = stack_of_site(translation, site);
        uint32_t merged = translation->sites.items[id] =
            pair_id(&merger->sites, heap, stack.identity);
        array_extend(&catalog->sites, merged + (size_t)1);
        array_extend(&heaviest, merged + (size_t)1);
        if (merged >= first_new && weights[id] > heaviest.items[merged]) {
            heaviest.items[merged] = weights[id];
            catalog->sites.items[merged] = (struct site){heap, stack.id};
        }
    }
}

static uint32_t translate_thread(struct translation *translation, uint32_t id) {
    if (!id || translation->threads.items[id])
        return translation->threads.items[id];
    struct merger *merger = translation->merger;
    const char *name = translation->source->threads.items[id].name;
    uint32_t label = strings_add(&merger->namer.names.labels, name ? name : "thread");
    uint32_t thread = pair_id(&merger->threads, label, 0);
    array_extend(&merger->catalog.threads, thread + (size_t)1);
    array_extend(&merger->namer.thread_labels, thread + (size_t)1);
    merger->namer.thread_labels.items[thread] = label;
    return translation->threads.items[id] = thread;
}

static void translate_scopes(struct translation *translation) {
    for (size_t id = 1; id < translation->source->scopes.count; id++) {
        struct scope scope = translation->source->scopes.items[id];
        translation->scopes.items[id] = catalog_intern_scope(
            &translation->merger->catalog, (struct scope){translation->scopes.items[scope.parent],
                                                          merged_text(translation, scope.kind),
                                                          merged_text(translation, scope.text)});
    }
}

// `sign` is 1 or, wrapped, -1.
static void merge(struct merger *merger, struct merger_input input, uint64_t sign,
                  u32_array *sites) {
    const struct catalog *source = input.namer->names.catalog;
    CLEANUP(translation_free)
    struct translation translation = {merger, &input.namer->names, source};
    stable_names_init(&translation.stable, source, input.counterpart);
    array_extend(&translation.sites, source->sites.count);
    array_extend(&translation.threads, source->threads.count);
    array_extend(&translation.scopes, source->scopes.count);
    translate_stacks(&translation, input.tally);
    translate_sites(&translation, input.tally);
    if (input.tally->keys & KEY_SCOPE)
        translate_scopes(&translation);
    array_each (group, &input.tally->groups) {
        struct group_key key = group->key;
        key.site = translation.sites.items[key.site];
        key.thread = translate_thread(&translation, key.thread);
        key.scope = translation.scopes.items[key.scope];
        tally_add_group(&merger->tally, key,
                        (struct amount){sign * group->amount.bytes, sign * group->amount.count});
    }
    if (sites) {
        *sites = translation.sites;
        translation.sites = (u32_array){0};
    }
}

void merger_add(struct merger *merger, struct merger_input input, u32_array *sites) {
    merge(merger, input, 1, sites);
}

void merger_compare(struct merger *merger, struct merger_input before, struct merger_input after) {
    before.counterpart = after.namer->names.catalog;
    after.counterpart = before.namer->names.catalog;
    merger->tally.is_signed = true;
    merge(merger, after, 1, NULL);
    merge(merger, before, UINT64_MAX, NULL);
}
