#include "trace/model/catalog.h"

#include <assert.h>

void catalog_init(struct catalog *catalog) {
    *catalog = (struct catalog){0};
    array_extend(&catalog->modules, 1);
    array_extend(&catalog->frames, 1);
    array_extend(&catalog->stacks, 1);
    array_extend(&catalog->heaps, 1);
    array_extend(&catalog->sites, 1);
    array_extend(&catalog->threads, 1);
    array_extend(&catalog->scopes, 1);
}

void catalog_copy(struct catalog *copy, const struct catalog *catalog) {
    *copy = (struct catalog){
        strings_copy(&catalog->texts), .frame_ids = map_copy(&catalog->frame_ids),
        map_copy(&catalog->stack_ids), map_copy(&catalog->site_ids), map_copy(&catalog->scope_ids)};
    array_copy(&copy->modules, &catalog->modules);
    array_copy(&copy->frames, &catalog->frames);
    array_copy(&copy->symbols, &catalog->symbols);
    array_copy(&copy->stacks, &catalog->stacks);
    array_copy(&copy->heaps, &catalog->heaps);
    array_copy(&copy->sites, &catalog->sites);
    array_copy(&copy->threads, &catalog->threads);
    array_copy(&copy->scopes, &catalog->scopes);
    array_copy(&copy->last_site_of_stack, &catalog->last_site_of_stack);
    array_each (thread, &copy->threads)
        thread->name = thread->name ? memory_copy_text(thread->name) : NULL;
}

void catalog_free(struct catalog *catalog) {
    array_each (thread, &catalog->threads)
        free(thread->name);
    strings_free(&catalog->texts);
    array_free(&catalog->modules);
    array_free(&catalog->frames);
    array_free(&catalog->symbols);
    array_free(&catalog->stacks);
    array_free(&catalog->heaps);
    array_free(&catalog->sites);
    array_free(&catalog->threads);
    array_free(&catalog->scopes);
    map_free(&catalog->frame_ids);
    map_free(&catalog->stack_ids);
    map_free(&catalog->site_ids);
    map_free(&catalog->scope_ids);
    array_free(&catalog->last_site_of_stack);
}

uint32_t catalog_add_module(struct catalog *catalog, const char *path, const char *build_id) {
    array_push(&catalog->modules, (struct module){strings_add(&catalog->texts, path),
                                                  strings_add(&catalog->texts, build_id)});
    return (uint32_t)catalog->modules.count - 1;
}

uint32_t catalog_add_heap(struct catalog *catalog, const char *name, uint32_t parent,
                          uint32_t flags) {
    array_push(&catalog->heaps, (struct heap){strings_add(&catalog->texts, name), parent, flags});
    return (uint32_t)catalog->heaps.count - 1;
}

void catalog_name_thread(struct catalog *catalog, uint32_t thread, const char *name) {
    free(catalog->threads.items[thread].name);
    catalog->threads.items[thread].name = name && *name ? memory_copy_text(name) : NULL;
}

void catalog_set_property(struct catalog *catalog, enum property key, uint64_t number,
                          const char *text) {
    catalog->properties[key] =
        (struct property_value){number, text ? strings_add(&catalog->texts, text) : 0};
}

void catalog_add_symbol(struct catalog *catalog, uint32_t frame, size_t level,
                        struct symbol symbol) {
    struct frame *resolved = &catalog->frames.items[frame];
    if (level == 0)
        resolved->first_symbol = (uint32_t)catalog->symbols.count;
    assert(resolved->first_symbol + level == catalog->symbols.count);
    resolved->symbol_count = (uint32_t)level + 1;
    array_push(&catalog->symbols, symbol);
}

// Things too large for a key are stored under their hash, or the next free key after it.
uint32_t catalog_intern_frame(struct catalog *catalog, uint32_t module, uint64_t offset) {
    uint64_t key = hash_u64(offset) + hash_u64(~(uint64_t)module);
    for (uint32_t id; (id = map_get(&catalog->frame_ids, key)); key++)
        if (catalog->frames.items[id].module == module &&
            catalog->frames.items[id].offset == offset)
            return id;
    uint32_t id = (uint32_t)catalog->frames.count;
    array_push(&catalog->frames, (struct frame){.offset = offset, .module = module});
    map_put(&catalog->frame_ids, key, id);
    return id;
}

uint32_t catalog_intern_scope(struct catalog *catalog, struct scope scope) {
    uint64_t key = hash_u64(map_key(scope.parent, scope.text)) + hash_u64(~(uint64_t)scope.kind);
    for (uint32_t id; (id = map_get(&catalog->scope_ids, key)); key++) {
        struct scope known = catalog->scopes.items[id];
        if (known.parent == scope.parent && known.kind == scope.kind && known.text == scope.text)
            return id;
    }
    uint32_t id = (uint32_t)catalog->scopes.count;
    array_push(&catalog->scopes, scope);
    map_put(&catalog->scope_ids, key, id);
    return id;
}

uint32_t catalog_add_new_stack(struct catalog *catalog, uint32_t parent, uint32_t frame) {
    uint32_t id = (uint32_t)catalog->stacks.count;
    array_push(&catalog->stacks, (struct stack){parent, frame});
    map_put(&catalog->stack_ids, map_key(parent, frame), id);
    return id;
}

uint32_t catalog_find_site(struct catalog *catalog, uint32_t heap, uint32_t stack) {
    array_extend(&catalog->last_site_of_stack, stack + (size_t)1);
    uint32_t *last = &catalog->last_site_of_stack.items[stack];
    // Nearly every stack uses one heap, so only the others need the map.
    if (*last)
        map_put(&catalog->site_ids, map_key(catalog->sites.items[*last].heap, stack), *last);
    uint32_t site = *last ? map_get(&catalog->site_ids, map_key(heap, stack)) : 0;
    if (!site) {
        site = (uint32_t)catalog->sites.count;
        array_push(&catalog->sites, (struct site){heap, stack});
    }
    *last = site;
    return site;
}

bool catalog_module_has_names(const struct catalog *catalog, uint32_t module) {
    array_each (frame, &catalog->frames)
        if (frame->module == module && frame->symbol_count)
            return true;
    return false;
}
